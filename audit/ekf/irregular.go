package ekf

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
)

const (
	instant = 1e-3 // the seconds of a lag or a ramp that the description does not have
	// edgeDoubt is the error in the moment at which a quick mover's flow changes, in seconds.
	edgeDoubt = 0.1
)

// regular returns a plant whose movers all ramp and lag, however briefly. A timed mover
// becomes one whose speed is the share of a step for which it carries material.
func regular(p *plant.Plant) *plant.Plant {
	r := *p
	r.Movers = slices.Clone(p.Movers)
	for i := range r.Movers {
		m := &r.Movers[i]
		if m.TakesDuration() {
			m.Kind, m.Curve = plant.Variable, 1
		}
		m.Lag, m.Ramp = max(m.Lag, instant), 1/max(m.RampTime(), instant)
	}
	return &r
}

// survey notes how little each store may hold as a step begins.
func (f *filter) survey() {
	for s, at := range f.stores {
		f.stock[s].High = f.x[at.level]
		f.stock[s].Low = max(0, f.x[at.level]-3*math.Sqrt(max(f.cov.diagonal(at.level), 0)))
	}
}

// allow adds to a step what the smooth laws leave out: sudden flows, refills, and stores that run empty. Was has the flows before it.
func (f *filter) allow(step int, was []float64) {
	for i := range f.movers {
		if f.served[i] = -1; f.plant.Movers[i].Lag < plant.Period {
			f.withhold(i, step, 0, edgeDoubt*math.Abs(f.model.Movers[i].Flow-was[i]))
		}
	}
	for s, at := range f.stores {
		store := &f.plant.Stores[s]
		_, out := f.model.Exchange(s)
		if out += store.Demand.Range.High * plant.Period; out > f.stock[s].Low {
			// The doubt is wide, so that no gain learns from a mover that runs empty.
			served := plant.Band{High: 1}.Clamp(1 + (f.x[at.level]-f.stock[s].Width())/out) // noise on an empty store's level is no material
			for i := range f.movers {
				if left := f.model.Movers[i].Left; f.plant.Movers[i].From == s && left > 0 {
					f.served[i] = served
					f.withhold(i, step, (1-served)*left, left/2)
				}
			}
			f.x[at.level], f.noise[at.level] = max(f.x[at.level], 0), math.Hypot(f.noise[at.level], out/2)
		}
		if store.Source() { // nothing says when it is refilled, or how fast
			f.noise[at.level] = store.Capacity
		}
	}
}

// withhold takes back a volume that a mover was to carry in this step, and adds a doubt to both of its ends.
func (f *filter) withhold(i, step int, volume, sigma float64) {
	m, at := &f.plant.Movers[i], &f.movers[i]
	shift := func(state int, by float64) {
		f.x[state], f.noise[state] = f.x[state]+by, math.Hypot(f.noise[state], sigma)
	}
	if m.From != plant.Outside {
		shift(f.stores[m.From].level, volume)
	}
	switch {
	case at.pipe.cells > 0:
		shift(at.pipe.inlet(step), -volume)
	case m.To != plant.Outside:
		shift(f.stores[m.To].level, -volume)
	}
}

// starved is a step in which a mover may have lacked material.
type starved struct {
	mover, step int
	served      float64
}

// ration scales down the flow that the mover would have had, and widens its band to anything from that to nothing.
func (s starved) ration(flows [][]Estimate) {
	e := &flows[s.mover][s.step]
	e.Value, e.Sigma = s.served*e.Value, math.Hypot(e.Sigma, max(s.served, 1-s.served)*e.Value/1.96)
}
