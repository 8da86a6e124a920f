package bench

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/plant"
)

// Lockstep is one clock for a controller and a bench in the same process, which advances a period with each scan.
// On the wall clock at speed, a busy machine's hiccup would be seconds of lost control.
type Lockstep struct {
	Pace time.Duration // the least wall time for a scan

	scans atomic.Int64
	last  time.Time
}

// Wait implements edge.Clock.
func (c *Lockstep) Wait(ctx context.Context) (elapsed int, late time.Duration) {
	if c.Pace > 0 {
		pause.For(ctx, c.Pace-time.Since(c.last))
		c.last = time.Now()
	}
	c.scans.Add(1)
	return 1, 0
}

// Now is the clock for a bench's options.
func (c *Lockstep) Now() float64 { return float64(c.scans.Load()) * plant.Period }
