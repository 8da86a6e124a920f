package ekf

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// predict moves the filter through one step. The plant model moves the mean,
// and the Jacobian, which goes on the tape factor by factor, moves the covariance.
func (f *filter) predict(series *Series, step int) {
	if series.triggers[step] {
		f.model.Trigger()
	}
	var commands [plant.MaxMovers]float64
	for i := range f.movers {
		commands[i] = f.loadMover(series, step, i)
	}
	f.loadStores()
	before := f.model.Levels()
	f.model.Step(commands[:])
	for s := range f.stores {
		f.x[f.stores[s].level] = f.model.Stores[s].Level
	}
	f.findSlopes(before[:])

	// The noise of the new speeds goes in half-way, so that a ramp that is behind shows in the flow as well.
	first := len(f.tape.factors)
	for k := range f.drains {
		f.openDrain(k, before[:])
	}
	for i := range f.movers {
		f.depart(i, step)
	}
	for i := range f.movers {
		f.drive(i)
	}
	first = f.spread(first)
	for i := range f.movers {
		f.arrive(i, step)
	}
	for k := range f.drains {
		f.closeDrain(k)
	}
	for s := range f.stores {
		f.disturb(s)
	}
	for _, s := range f.spillOrder {
		f.spill(s)
	}
	if !f.continuous {
		f.allowForEdges(step)
		f.allowForEmptying(step)
	}
	f.spread(first)
}

// spread applies the factors from first on, and then the noise, to the covariance.
// It returns where the next factor goes.
func (f *filter) spread(first int) int {
	f.cov.transform(f.tape.factors[first:])
	for i, sigma := range f.noise {
		if sigma != 0 {
			f.cov.widen(i, sigma)
		}
	}
	clear(f.noise)
	return len(f.tape.factors)
}

// slope adds a factor to the Jacobian.
func (f *filter) slope(to, from int, by float64) {
	if by != 0 || to == from {
		f.tape.factors = append(f.tape.factors, factor{to, from, by})
	}
}

// linear is slope for a law that the plant model does not apply to the mean.
func (f *filter) linear(to, from int, by float64) {
	f.slope(to, from, by)
	factor{to, from, by}.apply(f.x)
}

// wander lets a state drift for a step.
func (f *filter) wander(w wandering) {
	f.linear(w.state, w.state, w.kept)
	f.noise[w.state] = w.spread * math.Sqrt(1-w.kept*w.kept)
}

// doubt adds to the noise that a state gets in this step.
func (f *filter) doubt(state int, sigma float64) { f.noise[state] = math.Hypot(f.noise[state], sigma) }

// sigma returns a state's standard deviation.
func (f *filter) sigma(state int) float64 { return math.Sqrt(max(f.cov.diagonal(state), 0)) }
