package safety

import "time"

// StallLimit is the wall time without a completed scan after which the watchdog fires.
const StallLimit = 5 * time.Second

// Watchdog acts, from a goroutine of its own, when the scan loop stops feeding it. Its methods belong to the scan loop.
type Watchdog struct {
	timer *time.Timer
	fed   time.Time
}

// StartWatchdog returns a running watchdog, which calls stalled once for each stall.
func StartWatchdog(stalled func()) *Watchdog {
	return &Watchdog{time.AfterFunc(StallLimit, stalled), time.Now()}
}

// Feed reports a completed scan.
func (w *Watchdog) Feed() {
	w.fed = time.Now()
	w.timer.Reset(StallLimit)
}

// Starved reports a stall by the clock alone.
// When a suspended process goes on, the scan may run before the watchdog does.
func (w *Watchdog) Starved() bool { return time.Since(w.fed) >= StallLimit }

// Stop ends the watch.
func (w *Watchdog) Stop() { w.timer.Stop() }
