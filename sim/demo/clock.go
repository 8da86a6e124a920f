package demo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/plant"
)

// pace is the least wall time for a scan: forty times real time. The bus takes about half of it.
const pace = 25 * time.Millisecond

// lockstep is one clock for the controller and the plant, which advances a period with each scan.
// On the wall clock at this pace, a busy machine's hiccup would be seconds of lost control.
type lockstep struct {
	scans atomic.Int64
	last  time.Time
}

// Wait implements edge.Clock.
func (c *lockstep) Wait(ctx context.Context) (elapsed int, late time.Duration) {
	pause.For(ctx, pace-time.Since(c.last))
	c.last = time.Now()
	c.scans.Add(1)
	return 1, 0
}

func (c *lockstep) now() float64 { return float64(c.scans.Load()) * plant.Period }
