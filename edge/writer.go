package edge

import (
	"sync"

	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/safety"
)

// writer is the only way from the scan to the devices' outputs. Whatever moves something comes from a safety.Outputs.
type writer struct {
	mu        sync.Mutex
	bank      *bank.Bank // nil once it has been released
	site      *site.Site
	observing bool   // the bank has no outputs
	moves     []bool // by device
	values    []float64
	stalled   bool // the watchdog has fired, and the scan has not yet been told
}

// told is what a PLC is told.
type told struct {
	control.Status
	inBand bool // it is running, and each paced flow is within its limits as far as can be seen
	horn   bool
}

// use takes up a site's devices.
func (w *writer) use(s *site.Site, b *bank.Bank, observing bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bank, w.site, w.observing, w.moves, w.values = b, s, observing, nil, make([]float64, len(s.Outputs))
	for _, d := range s.Devices {
		w.moves = append(w.moves, d.Moves)
	}
}

// write returns each device's error. In the scan of a trip, the devices that move something get every effort to make them safe.
func (w *writer) write(outputs safety.Outputs, status told, tripping, stalled bool) []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A scan that wakes from a stall must not undo the watchdog's work with what it had decided before.
	if w.stalled = w.stalled || stalled; w.stalled {
		return w.bank.WriteSafe()
	}
	outputs.Fill(w.values, w.site.Wiring)
	tell := func(output int, value float64) {
		if output != safety.Unwired {
			w.values[output] = value
		}
	}
	flag := func(output int, on bool) {
		if on {
			tell(output, 1)
		}
	}
	flag(w.site.Status.Ready, status.Ready)
	flag(w.site.Status.InBand, status.inBand)
	flag(w.site.Status.Horn, status.horn)
	tell(w.site.Status.Step, float64(status.Step))
	tell(w.site.Status.State, float64(status.State))
	tell(w.site.Status.Cause, float64(status.Cause))
	if tripping {
		return w.bank.Write(w.values, w.moves)
	}
	return w.bank.Write(w.values, nil)
}

// release makes the marked devices safe for the last time, or all if only is nil, and returns each device's error.
func (w *writer) release(only []bool) []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.bank
	if w.bank = nil; b == nil {
		return nil
	}
	return b.Release(only)
}

// stall writes the safe values, and keeps to them until the scan has called takeStall.
func (w *writer) stall() []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stalled = true; w.bank == nil {
		return nil
	}
	return w.bank.WriteSafe()
}

// takeStall reports whether the watchdog has fired since the last call.
func (w *writer) takeStall() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	stalled := w.stalled
	w.stalled = false
	return stalled
}
