package edge

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/edge/site"
)

// Clock says when to scan.
type Clock interface {
	// Wait returns when the next scan is due, or when the context ends. It gives
	// the periods since the previous scan, at least 1, and how late it woke.
	Wait(ctx context.Context) (elapsed int, late time.Duration)
}

// NewClock returns the real clock, at so many scans in a period.
func NewClock(speed float64) Clock {
	return &metronome{interval: time.Duration(float64(site.Period) / speed)}
}

// metronome gives the times of scans. They are multiples of the interval from
// the first, on the monotonic clock, so neither slow scans nor a stepped wall clock make them drift.
type metronome struct {
	first         time.Time
	interval      time.Duration
	beat          int64    // of the latest scan
	kernelTimer   *os.File // closed by the garbage collector
	kernelTimerFD int
}

// Wait sleeps until the next beat that has not passed. The first is at once.
func (m *metronome) Wait(ctx context.Context) (elapsed int, late time.Duration) {
	if m.first.IsZero() {
		m.first = time.Now()
		return 1, 0
	}
	next := max(m.beat+1, int64((time.Since(m.first)+m.interval-1)/m.interval))
	wait := time.Until(m.time(next))
	timer := time.NewTimer(wait)
	m.armKernelTimer(wait) // second, so that the timer is due when the kernel's fires
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	next = max(next, int64(time.Since(m.first)/m.interval)) // the process may have slept through more beats
	elapsed = int(next - m.beat)
	m.beat = next
	return elapsed, max(0, time.Since(m.time(next)))
}

func (m *metronome) time(beat int64) time.Time { return m.first.Add(time.Duration(beat) * m.interval) }

// armKernelTimer has the kernel wake Go's poller after a wait.
// Left alone, that sleeps in whole milliseconds, which makes a timer up to one late.
// Nothing reads that timer, and if it fails the scans are merely that much later.
func (m *metronome) armKernelTimer(wait time.Duration) {
	if m.kernelTimer == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil {
			return
		}
		m.kernelTimer = os.NewFile(uintptr(fd), "metronome")
		m.kernelTimerFD = fd
	}
	due := unix.NsecToTimespec(max(wait, 1).Nanoseconds())
	_ = unix.TimerfdSettime(m.kernelTimerFD, 0, &unix.ItimerSpec{Value: due}, nil)
}
