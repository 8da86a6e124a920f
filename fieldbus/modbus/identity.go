package modbus

import (
	"errors"
	"fmt"
	"slices"

	mb "github.com/goburrow/modbus"
)

// The registers that describe a coupler and its rail. The RTU couplers may lack any of them.
const (
	imageSizes  = 0x1022 // four, each read alone
	series      = 0x2011
	itemNumber  = 0x2012
	description = 0x2020
	moduleList  = 0x2030
)

// SimulatorName is what a simulated coupler has in its description registers.
const SimulatorName = "FlyballSimulator"

var nameRequest = Request{
	Function: mb.FuncCodeReadHoldingRegisters,
	Address:  description,
	Count:    len(SimulatorName) / 2,
	Purpose:  "read the coupler's name",
}

// listRequest asks for the coupler's own entry, n modules, and one more to show that the rail ends there.
func listRequest(n int) Request {
	return Request{
		Function: mb.FuncCodeReadHoldingRegisters,
		Address:  moduleList,
		Count:    1 + min(n+1, maxModules),
		Purpose:  "list the modules",
	}
}

// Simulated reports whether the coupler has ever given the simulator's name, or its line has been
// a pseudo-terminal. That is known by the time of the first good sample. It does not wait for the bus.
func (w *Wago) Simulated() bool { return w.simulated.Load() || w.unit.bus.link.wasPTY.Load() }

// checkRail compares the coupler's rail with the site's, unless that was done since the last failure.
// It uses the list of modules or else the sizes of the images. A coupler that has neither passes.
func (w *Wago) checkRail() error {
	if w.railChecked {
		return nil
	}
	err := w.checkModules()
	if unsupported(err) {
		err = w.checkSizes()
	}
	w.wrongRail = errors.Is(err, ErrWrongRail) || w.wrongRail && err != nil
	if err == nil && !w.Simulated() {
		var simulated bool
		simulated, err = w.unit.isSimulator()
		w.simulated.Store(simulated)
	}
	w.railChecked = err == nil
	return err
}

func (u *unit) isSimulator() (bool, error) {
	name, err := u.read(nameRequest)
	if refused(err) {
		return false, nil
	}
	return string(name) == SimulatorName, err
}

func (w *Wago) checkModules() error {
	list, err := w.unit.read(listRequest(len(w.cfg.Rail)))
	if err != nil {
		return err
	}
	found := railOf(list)
	if !slices.Equal(found, w.cfg.Rail) {
		return fmt.Errorf("%w: it lists %v where the site has %v; correct rail and the tags' addresses, or the modules",
			ErrWrongRail, found, w.cfg.Rail)
	}
	return nil
}

func (w *Wago) checkSizes() error {
	for i, want := range []struct {
		area string
		bits int
	}{
		{"analog output", 16 * w.image.OutputWords},
		{"analog input", 16 * w.image.InputWords},
		{"digital output", w.image.OutputBits},
		{"digital input", w.image.InputBits},
	} {
		bits, err := w.unit.register(imageSizes + uint16(i))
		switch {
		case unsupported(err):
		case err != nil:
			return err
		case int(bits) != want.bits:
			return fmt.Errorf("%w: it has %d bits of %s where the site has %d; "+
				"correct rail and the tags' addresses, or the modules", ErrWrongRail, bits, want.area, want.bits)
		}
	}
	return nil
}

func unsupported(err error) bool {
	return refused(err,
		mb.ExceptionCodeIllegalFunction, mb.ExceptionCodeIllegalDataAddress, mb.ExceptionCodeIllegalDataValue)
}
