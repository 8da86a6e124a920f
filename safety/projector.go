package safety

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// bisections finds the edge of the safe set to within a 128th of the way searched.
const bisections = 7

// Projection is the projector's answer to one proposal.
type Projection struct {
	Outputs Outputs
	// Constraint names what the proposal would have risked. It is empty if the proposal passed unchanged.
	Constraint string
	// Hopeless says that no action is sure to keep the limits. Outputs is then the least harmful one.
	Hopeless bool
}

// Projector turns proposals into outputs. It keeps nothing from one call to the next; the belief is its memory.
type Projector struct {
	forecaster
	unsafe, next, trial, demands []float64
}

// NewProjector returns a projector that judges by the given belief, for a plant that has passed Check.
func NewProjector(belief *Belief) *Projector {
	n := len(belief.Model.Movers)
	return &Projector{
		forecaster: newForecaster(belief),
		unsafe:     make([]float64, n), next: make([]float64, n), trial: make([]float64, n), demands: make([]float64, n),
	}
}

// Passes reports whether Project would leave these speeds unchanged.
func (p *Projector) Passes(speeds []float64, regime Regime) bool {
	return p.test(speeds, regime, 1).name == ""
}

// Project returns the proposal if it is safe, and otherwise the nearest safe action on a path that
// changes as little as it can: first the paced movers' flows, then the free movers, and only then everything.
func (p *Projector) Project(proposal []float64, regime Regime) Projection {
	constraint := ""
	for i, speed := range proposal {
		if p.next[i] = (plant.Band{High: 1}).Clamp(speed); math.IsNaN(speed) {
			p.next[i] = 0
		}
		if p.next[i] != speed {
			constraint = "speed range"
		}
	}
	Round(p.next)
	found := p.test(p.next, regime, 1)
	if found.name == "" {
		return p.answer(p.next, constraint, false)
	}
	constraint = found.name

	// try moves on to the action with the demands given, and reports whether that one is safe.
	try := func(demand func(mover int, present float64) float64) bool {
		copy(p.unsafe, p.next)
		for i := range p.demands {
			p.demands[i] = demand(i, p.plant.SteadyFlow(i, p.unsafe))
		}
		p.plant.Speeds(p.next, p.demands)
		Round(p.next)
		found = p.test(p.next, regime, 1)
		return found.name == ""
	}
	safe := found.remedy == nil && try(func(i int, present float64) float64 {
		return allowed(p.plant, i, regime).Clamp(present)
	})
	safe = safe || found.remedy == nil && try(func(i int, present float64) float64 {
		if p.plant.Movers[i].Paced {
			return allowed(p.plant, i, regime).Middle()
		}
		return present
	})
	if remedy := found.remedy; !safe && remedy != nil {
		constraint = remedy.name
		safe = try(func(i int, present float64) float64 {
			if m := &p.plant.Movers[i]; !m.Paced && remedy.push(m) != 0 {
				return remedy.demands[i]
			}
			return allowed(p.plant, i, regime).Clamp(present)
		}) || try(func(i int, present float64) float64 {
			if remedy.push(&p.plant.Movers[i]) != 0 {
				return remedy.demands[i]
			}
			return present
		})
	}
	if !safe {
		return p.answer(p.next, constraint, p.test(p.next, regime, 0).name != "")
	}
	p.bisect(regime)
	return p.answer(p.next, constraint, false)
}

// bisect moves next, which is safe, towards unsafe for as long as it stays safe.
func (p *Projector) bisect(regime Regime) {
	for range bisections {
		for i := range p.trial {
			p.trial[i] = (p.unsafe[i] + p.next[i]) / 2
		}
		Round(p.trial)
		if p.Passes(p.trial, regime) {
			copy(p.next, p.trial)
		} else {
			copy(p.unsafe, p.trial)
		}
	}
}

func (p *Projector) answer(speeds []float64, constraint string, hopeless bool) Projection {
	answer := Projection{Outputs: Outputs{enabled: true}, Constraint: constraint, Hopeless: hopeless}
	copy(answer.Outputs.speeds[:], speeds)
	return answer
}
