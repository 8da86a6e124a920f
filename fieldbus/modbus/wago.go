package modbus

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// imageStart is where reads find the input image and writes find the output image.
const imageStart = 0

// Wago drives a Wago 750 coupler. It connects on first use and again after a
// failure, and never writes a non-zero output unless the coupler's watchdog runs.
//
// Its methods may be called concurrently, and take turns. Each gives up at the
// first request that goes unanswered, and nothing is queued for later.
type Wago struct {
	cfg   WagoConfig
	image Image
	zeros []uint16

	mu            sync.Mutex
	unit          *unit
	closed        bool
	railChecked   bool      // and found right, since the last failure
	wrongRail     bool      // the last check that got an answer found it wrong
	armed         bool      // by this process, and not since found expired or off
	trustedWrites int       // left before the watchdog must be confirmed
	fedAt         time.Time // when the last accepted output image was sent
	dropped       string    // why the outputs were dropped, until a caller has been told
}

// NewWago checks the configuration, and touches no device.
func NewWago(cfg WagoConfig) (*Wago, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg.Rail, cfg.Inputs, cfg.Outputs = slices.Clone(cfg.Rail), slices.Clone(cfg.Inputs), slices.Clone(cfg.Outputs)
	image := cfg.Rail.Image()
	return &Wago{
		cfg:   cfg,
		image: image,
		zeros: make([]uint16, image.OutputRegisters()),
		unit:  newUnit(&rtu{line: cfg.Line, echo: cfg.Echo, open: openSerial}, cfg.Unit, cfg.Timeout),
	}, nil
}

// Read fills samples, in the order of Inputs. After an error every one is Unread.
//
// A coupler whose watchdog has expired refuses reads, so Read then arms it with
// safe outputs, unless there are no Outputs. If this process had armed it, the
// error wraps [fieldbus.ErrOutputsDropped].
func (w *Wago) Read(samples []fieldbus.Sample) error {
	clear(samples)
	if len(samples) != len(w.cfg.Inputs) {
		return fmt.Errorf("%d samples for %d input tags", len(samples), len(w.cfg.Inputs))
	}
	if len(samples) == 0 {
		return nil
	}
	return w.scanStep(func() error {
		if err := w.checkRail(); err != nil {
			return err
		}
		data, err := w.unit.client.ReadInputRegisters(imageStart, uint16(w.image.InputRegisters()))
		if err != nil {
			return fmt.Errorf("read the inputs: %w", err)
		}
		words := unpack(data)
		for i, t := range w.cfg.Inputs {
			samples[i] = w.image.sample(t, words)
		}
		return nil
	})
}

// Write sets the outputs to scaled values, in the order of Outputs, and feeds the watchdog.
// After an error that wraps [fieldbus.ErrOutputsDropped] or [ErrWrongRail] the values
// did not take effect. After any other they may have.
func (w *Wago) Write(values []float64) error {
	if len(values) != len(w.cfg.Outputs) {
		return fmt.Errorf("%d values for %d output tags", len(values), len(w.cfg.Outputs))
	}
	if len(values) == 0 {
		return nil
	}
	return w.scanStep(func() error {
		if err := w.guard(); err != nil {
			return err
		}
		return w.writeImage(w.image.outputs(w.cfg.Outputs, values))
	})
}

// WriteSafe sets every output to raw zero, and returns nil once the coupler has
// accepted that. If the coupler does not answer, the zeros are sent all the same.
// If it finds the outputs dropped, the next Read or Write reports that.
func (w *Wago) WriteSafe() error {
	if len(w.cfg.Outputs) == 0 {
		return nil
	}
	return w.call(func() error {
		err := w.zeroOutputs()
		if errors.Is(err, errPortLost) { // the adapter may be back already
			w.distrust()
			err = w.zeroOutputs()
		}
		if err != nil && (w.armed || !w.wrongRail) {
			_ = w.unit.sendBlind(imageStart, w.zeros) // success proves nothing, and err says more than a failure would
		}
		return err
	})
}

// Close frees the line. It writes nothing, and leaves the watchdog running.
func (w *Wago) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.unit.line.close()
}

// scanStep runs a read or a write, and deals with a watchdog that turns out not to be running.
func (w *Wago) scanStep(step func() error) error {
	return w.call(func() error {
		if w.dropped == "" {
			isExpiry, err := w.explain(step())
			switch {
			case w.dropped != "":
			case !isExpiry:
				return err
			case len(w.cfg.Outputs) == 0:
				return errors.New("its watchdog has expired, so it refuses reads; start the controller that owns its outputs, or cycle its power")
			default: // left by an earlier process, so no run of ours has lost its outputs
				if err := w.arm(); err != nil {
					return err
				}
				return step()
			}
		}
		report := fmt.Errorf("%w: %s", fieldbus.ErrOutputsDropped, w.dropped)
		w.dropped = ""
		if err := w.arm(); err != nil {
			return fmt.Errorf("%w; then %w", report, err)
		}
		return report
	})
}

// call gives do the line to itself, and names the device in its error.
func (w *Wago) call(do func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := fs.ErrClosed
	if !w.closed {
		err = do()
	}
	if err == nil {
		return nil
	}
	w.distrust()
	return fmt.Errorf("coupler %d on %s: %w", w.cfg.Unit, w.cfg.Line.Path, err)
}

// distrust allows for the coupler having been restarted, or rebuilt, while it was out of reach.
func (w *Wago) distrust() {
	w.railChecked, w.trustedWrites = false, 0
}

func (w *Wago) writeImage(words []uint16) error {
	sent := time.Now()
	if _, err := w.unit.client.WriteMultipleRegisters(imageStart, uint16(len(words)), pack(words...)); err != nil {
		return fmt.Errorf("write the outputs: %w", err)
	}
	w.fedAt = sent
	return nil
}
