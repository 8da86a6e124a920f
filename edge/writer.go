package edge

import (
	"sync"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/safety"
)

// writer is the only way from the scan to the device's outputs, and it takes nothing but safety.Outputs.
type writer struct {
	device device
	wiring site.Outputs

	mu      sync.Mutex
	values  []float64
	stalled bool // the watchdog has fired, and the scan has not yet been told
}

func (w *writer) write(outputs safety.Outputs) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A scan that wakes from a stall must not undo the watchdog's work with what it had decided before.
	if w.stalled {
		return w.device.WriteSafe()
	}
	clear(w.values)
	for i, k := range w.wiring.Command {
		w.values[k] = outputs.Speed(i)
		if run := w.wiring.Run[i]; run != safety.Unwired && outputs.Runs(i) {
			w.values[run] = 1
		}
	}
	if outputs.Enabled() {
		for _, k := range w.wiring.Enable {
			w.values[k] = 1
		}
	}
	return w.device.Write(w.values)
}

// stall writes the safe values, and keeps to them until the scan has called takeStall.
func (w *writer) stall() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stalled = true
	return w.device.WriteSafe()
}

// takeStall reports whether the watchdog has fired since the last call.
func (w *writer) takeStall() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	stalled := w.stalled
	w.stalled = false
	return stalled
}
