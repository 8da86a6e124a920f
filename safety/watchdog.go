package safety

import "time"

// StallLimit is the wall time without a completed scan after which the watchdog fires.
const StallLimit = 5 * time.Second

// Watchdog acts, from a goroutine of its own, when the scan loop stops feeding it.
type Watchdog struct{ timer *time.Timer }

// StartWatchdog returns a running watchdog, which calls stalled once for each stall.
func StartWatchdog(stalled func()) *Watchdog {
	return &Watchdog{time.AfterFunc(StallLimit, stalled)}
}

// Feed reports a completed scan.
func (w *Watchdog) Feed() { w.timer.Reset(StallLimit) }

// Stop ends the watch.
func (w *Watchdog) Stop() { w.timer.Stop() }
