package modbus

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// Wago is the device of [ProfileWago]. It connects on first use and again after a
// failure, and never writes a non-zero output unless the coupler's watchdog runs.
//
// Its methods may be called concurrently, and take turns. Each gives up at the
// first request that goes unanswered, and nothing is queued for later.
type Wago struct {
	cfg       Config
	unit      *unit
	image     Image
	zeros     []uint16
	simulated atomic.Bool

	// Guarded by the bus.
	railChecked   bool      // and found right, since the last failure
	wrongRail     bool      // the last check that got an answer found it wrong
	armed         bool      // by this process, and not since found expired or off
	trustedWrites int       // left before the watchdog must be confirmed
	fedAt         time.Time // when the last accepted output image was sent
	lostAt        time.Time // when one last went unanswered
	dropped       string    // why the outputs were dropped, until a caller has been told
}

func newWago(cfg Config, u *unit) *Wago {
	u.ledger.fences = []Request{firstInputBit} // by a function that the driver has no other use for
	image := cfg.Rail.Image()
	return &Wago{cfg: cfg, unit: u, image: image, zeros: make([]uint16, image.OutputRegisters())}
}

// Read fills samples, in the order of Inputs. After an error every one is Unread.
//
// A coupler whose watchdog has expired refuses reads, so Read then arms it with
// safe outputs, unless there are no Outputs. If this process had armed it, the
// error wraps [fieldbus.ErrOutputsDropped].
func (w *Wago) Read(samples []fieldbus.Sample) error {
	clear(samples)
	if err := checkCount(len(samples), w.cfg.Inputs); err != nil || len(samples) == 0 {
		return err
	}
	return w.scanStep(func() error {
		if err := w.checkRail(); err != nil {
			return err
		}
		data, err := w.unit.read(w.image.readRequest())
		if err != nil {
			return err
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
	if err := checkCount(len(values), w.cfg.Outputs); err != nil || len(values) == 0 {
		return err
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
	return w.call(w.writeSafe)
}

// Release is WriteSafe for a controller that is about to go. Once the zeros are accepted it stops the
// watchdog, whose expiry would make the coupler refuse even to be read. A later Write arms it again.
func (w *Wago) Release() error {
	if len(w.cfg.Outputs) == 0 {
		return nil
	}
	return w.call(func() error {
		// A coupler that takes several connections may yet act on a write that went unanswered on an earlier one.
		if err := w.writeSafe(); err != nil || time.Since(w.lostAt) < w.cfg.Watchdog {
			return err
		}
		return w.stopWatchdog()
	})
}

func (w *Wago) writeSafe() error {
	err := w.zeroOutputs()
	if errors.Is(err, errPortLost) { // the adapter may be back already
		w.distrust()
		err = w.zeroOutputs()
	}
	if err != nil && (w.armed || !w.wrongRail) {
		w.unit.writeBlind(write{w.image.writeRequest(), pack(w.zeros...)})
	}
	return err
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
				return errors.New("its watchdog has expired, so it refuses reads; " +
					"start the controller that owns its outputs, or clear it with flyball io write SITE")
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

// call gives do the bus to itself, and trusts nothing from before a failure.
func (w *Wago) call(do func() error) error {
	return w.unit.call("coupler", func(interrupted bool) error {
		if interrupted {
			w.distrust()
		}
		err := do()
		if err != nil {
			w.distrust()
		}
		return err
	})
}

// distrust allows for the coupler having been restarted, or rebuilt, while it was out of reach.
func (w *Wago) distrust() {
	w.railChecked = false
	w.trustedWrites = 0
}

func (w *Wago) writeImage(words []uint16) error {
	sent := time.Now()
	if err := w.unit.write(write{w.image.writeRequest(), pack(words...)}); err != nil {
		if !refused(err) {
			w.lostAt = time.Now()
		}
		return err
	}
	w.fedAt = sent
	return nil
}
