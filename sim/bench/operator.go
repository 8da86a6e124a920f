package bench

import (
	"slices"
	"time"

	"github.com/flyball-control/flyball/safety"
	"github.com/flyball-control/flyball/sim"
)

const (
	// hesitation is how long a controller must have been ready before a run is requested, in plant seconds.
	hesitation = 8
	// heartbeatPatience is the wall time for which the controller's heartbeat, where there is one, may stand still.
	heartbeatPatience = 3 * time.Second
)

// operator is whoever requests the runs: a person at a switch, or a PLC.
type operator struct {
	driven     bool      // a controller has written
	heardAt    time.Time // when its heartbeat last changed
	readyFor   int       // plant seconds
	requesting bool
	since      float64 // the latest request
	runs       int
}

func (o *operator) runTime(now float64) float64 {
	if o.runs == 0 {
		return -1
	}
	return now - o.since
}

// operate is called once a plant second.
func (b *Bench) operate() {
	o, now, wiring := &b.operator, b.process.Time(), &b.site.Wiring
	alive := o.heardAt.IsZero() || time.Since(o.heardAt) < heartbeatPatience
	if o.requesting {
		o.requesting = alive && now < o.since+b.options.Seconds
		return
	}
	on := func(k int) bool { return k != safety.Unwired && b.outputs[k] != 0 }
	idle := !slices.ContainsFunc(slices.Concat(wiring.Command, wiring.Run, wiring.Enable), on)
	if o.readyFor++; !o.driven || !alive || !idle || b.site.Status.Ready != safety.Unwired && !on(b.site.Status.Ready) {
		o.readyFor = 0
	}
	if o.readyFor < hesitation || o.runs == b.options.Runs {
		return
	}

	upsets := slices.DeleteFunc(b.process.Upsets, func(u sim.Upset) bool { return u.End <= now })
	for _, u := range sim.BenchmarkUpsets(b.process.Plant(), b.options.Seed+uint64(o.runs), now+sim.StartUpSeconds, now+b.options.Seconds) {
		// A worn pump is a fault's business: the benchmark's upsets end when their run must have.
		u.End = min(u.End, now+b.options.Seconds+sim.StartUpSeconds)
		upsets = append(upsets, u)
	}
	if b.process.Upsets = upsets; o.runs == 0 {
		for _, f := range b.options.Scenario {
			b.schedule(f)
		}
	}
	o.requesting, o.since, o.readyFor = true, now, 0
	o.runs++
}
