package bank

import (
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// grace is how long after its start a Read waits for the buses in the background.
const grace = 50 * time.Millisecond

// background polls a bus of Recorded devices beside the scan, which is never held up by it.
type background struct {
	bus     []*device
	samples [][]fieldbus.Sample // of the poll, in the order of bus
	errs    []error             // likewise
	latest  []error             // of the last poll whose results were taken
	done    chan struct{}       // closed when the poll has ended; nil once its results have been taken
	retried chan struct{}       // closed when the bus is free again
}

func newBackground(bus []*device) *background {
	g := &background{bus: bus, errs: make([]error, len(bus)), latest: make([]error, len(bus))}
	for _, d := range bus {
		g.samples = append(g.samples, make([]fieldbus.Sample, len(d.samples)))
	}
	return g
}

// poll starts a poll, unless one has results that nobody has taken.
func (g *background) poll() {
	if g.done != nil {
		return
	}
	done := make(chan struct{})
	free := g.retried
	retried := make(chan struct{})
	g.done = done
	g.retried = retried
	go func() {
		if free != nil {
			<-free
		}
		for k, d := range g.bus {
			g.errs[k] = d.read(g.samples[k])
		}
		close(done)
		retry(g.bus)
		close(retried)
	}()
}

// collect hands over the poll's results if it ends by the deadline.
// Otherwise the inputs are unread, and a later scan gets them.
func (g *background) collect(samples []fieldbus.Sample, errs []error, deadline time.Time) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-g.done:
	case <-timer.C:
	}
	ended := g.ended()
	for k, d := range g.bus {
		own := samples[d.in:][:len(d.samples)]
		clear(own)
		if ended {
			copy(own, g.samples[k])
			g.latest[k] = g.errs[k]
		}
		errs[d.index] = g.latest[k]
	}
	if ended {
		g.done = nil
	}
}

func (g *background) ended() bool {
	select {
	case <-g.done:
		return true
	default:
		return false
	}
}
