package ekf

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

var (
	gainKept = math.Exp(-plant.Period / gainMemory)
	sideKept = math.Exp(-plant.Period / sideMemory)
)

// predict moves the filter through one step. The plant model moves the mean,
// and the Jacobian, which goes on the tape factor by factor, moves the covariance.
func (f *filter) predict(series *Series, step int) {
	var commands, was [plant.MaxMovers]float64
	for i := range f.movers {
		before := 0.0
		if commands[i] = series.command(step, i); step > 0 {
			before = series.command(step-1, i)
		}
		f.command(i, before, commands[i])
		was[i] = f.model.Movers[i].Flow
	}
	if f.irregular {
		f.survey()
	}
	f.model.Bottomless = true
	f.model.Step(f.commands)
	for i := range f.movers {
		f.speeds[i] = f.model.Movers[i].Speed
	}

	// The noise of the new speeds goes in half-way, so that a ramp that is behind shows in the flow as well.
	first := len(f.tape.factors)
	for i := range f.movers {
		f.depart(i, step)
	}
	for i := range f.movers {
		f.drive(i, commands[i])
	}
	first = f.spread(first)
	for i := range f.movers {
		f.arrive(i, step)
	}
	for s, at := range f.stores {
		store := &f.plant.Stores[s]
		in, out := f.model.Exchange(s)
		f.x[at.level] += in - out - store.Demand.Usual*plant.Period
		f.noise[at.level] = levelDoubt * store.LevelNoise
		f.linear(at.level, at.side, plant.Period)
		f.wander(at.side, sideKept, at.sideSpread)
	}
	if f.irregular {
		f.allow(step, was[:])
	}
	f.spread(first)
}

// spread applies the factors from first on, and then the noise, to the covariance. It returns where the next factor goes.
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

// wander makes a state a random process that returns to zero and has the given spread.
func (f *filter) wander(state int, kept, spread float64) {
	f.linear(state, state, kept)
	f.noise[state] = spread * math.Sqrt(1-kept*kept)
}
