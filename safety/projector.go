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
	for _, flowOf := range []func(plant.Band, float64) float64{plant.Band.Clamp, middle} {
		if found.remedy == nil {
			found = p.moveOn(regime, func(i int, present float64) float64 {
				if !p.plant.Movers[i].Paced {
					return present
				}
				return flowOf(allowed(p.plant, i, regime), present)
			})
			if found.name == "" {
				return p.nearest(regime, constraint)
			}
		}
	}
	remedy := found.remedy
	if remedy == nil {
		return p.fallBack(regime, constraint)
	}
	for _, pacedToo := range []bool{false, true} {
		found = p.moveOn(regime, func(i int, present float64) float64 {
			if m := &p.plant.Movers[i]; remedy.push(m) != 0 && (pacedToo || !m.Paced) {
				return remedy.demands[i]
			}
			return allowed(p.plant, i, regime).Clamp(present)
		})
		if found.name == "" {
			return p.nearest(regime, remedy.name)
		}
	}
	return p.fallBack(regime, remedy.name)
}

func middle(b plant.Band, _ float64) float64 { return b.Middle() }

// moveOn leaves next behind as unsafe, and tests the action with the given demands in its place.
func (p *Projector) moveOn(regime Regime, demand func(mover int, present float64) float64) breach {
	copy(p.unsafe, p.next)
	for i := range p.demands {
		p.demands[i] = demand(i, p.plant.SteadyFlow(i, p.unsafe))
	}
	p.plant.Speeds(p.next, p.demands)
	Round(p.next)
	return p.test(p.next, regime, 1)
}

// fallBack takes over where the path has ended without a safe action. The previous scan
// proved the backups, so one of them will do, at worst by eating into the margins.
func (p *Projector) fallBack(regime Regime, constraint string) Projection {
	copy(p.unsafe, p.next)
	for _, b := range p.backups[regime] {
		if p.Passes(b.speeds, regime) {
			copy(p.next, b.speeds)
			return p.nearest(regime, constraint)
		}
	}
	if p.test(p.next, regime, 0).name == "" {
		return p.answer(p.next, constraint, false)
	}
	for _, b := range p.backups[regime] {
		if p.test(b.speeds, regime, 0).name == "" {
			return p.answer(b.speeds, constraint, false)
		}
	}
	return p.answer(p.next, constraint, true)
}

// nearest moves next, which is safe, towards unsafe for as long as it stays safe.
func (p *Projector) nearest(regime Regime, constraint string) Projection {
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
	return p.answer(p.next, constraint, false)
}

func (p *Projector) answer(speeds []float64, constraint string, hopeless bool) Projection {
	answer := Projection{Outputs: Outputs{enabled: true}, Constraint: constraint, Hopeless: hopeless}
	copy(answer.Outputs.speeds[:], speeds)
	return answer
}
