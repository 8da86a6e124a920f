package modbus

import (
	"errors"
	"fmt"

	mb "github.com/goburrow/modbus"
)

// The registers that describe a rail. The RTU couplers may lack any of them.
const (
	imageSizes = 0x1022 // four, each read alone
	moduleList = 0x2030
)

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
	w.railChecked = err == nil
	w.wrongRail = errors.Is(err, ErrWrongRail) || w.wrongRail && err != nil
	return err
}

func (w *Wago) checkModules() error {
	r := w.cfg.listRequest()
	data, err := w.unit.client.ReadHoldingRegisters(r.Address, uint16(r.Count))
	if err != nil {
		return fmt.Errorf("%s: %w", r.Purpose, err)
	}
	var found Rail
	for _, word := range unpack(data)[1:] {
		if word == 0 {
			break
		}
		found = append(found, Module(word))
	}
	// By name, which leaves out the bits of a digital module's word that have no stated meaning.
	if found.String() != w.cfg.Rail.String() {
		return fmt.Errorf("%w: it lists %v where the site has %v; correct rail and the tags' addresses, or the modules", ErrWrongRail, found, w.cfg.Rail)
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
			return fmt.Errorf("%w: it has %d bits of %s where the site has %d; correct rail and the tags' addresses, or the modules", ErrWrongRail, bits, want.area, want.bits)
		}
	}
	return nil
}

func unsupported(err error) bool {
	return refused(err, mb.ExceptionCodeIllegalFunction, mb.ExceptionCodeIllegalDataAddress, mb.ExceptionCodeIllegalDataValue)
}
