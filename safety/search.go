package safety

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flyball-control/flyball/plant"
)

const (
	// nearEnough is how closely, in speed, the edge of the safe set is found.
	nearEnough = 1.0 / 64
	// searches is how many different breaches are followed to their edge before the safe end of the way is taken.
	searches = 3
)

// protect makes next safe for the trial's store, and returns what it would have risked. It follows a path that changes
// as little as it can: first the paced movers' flows, then the free movers, and only then all that the store owns.
func (p *Projector) protect() (risked breach, hopeless bool) {
	found := p.test(p.next, &p.trial)
	if risked = found; found.name == "" {
		return risked, false
	}
	for _, flowOf := range []func(plant.Band, float64) float64{plant.Band.Clamp, middle} {
		if found.remedy == nil && p.moveOn(&found, func(i int, present float64) float64 {
			if !p.plant.Movers[i].Paced {
				return present
			}
			return flowOf(allowed(p.plant, i, p.trial.regime), present)
		}) {
			return risked, false
		}
	}
	if found.remedy == nil {
		return risked, !p.fallBack(found)
	}
	risked = found
	for _, pacedToo := range []bool{false, true} {
		if p.moveOn(&found, func(i int, present float64) float64 {
			counts := slices.ContainsFunc(risked.remedy.terms, func(t term) bool { return t.mover == i })
			if counts && (pacedToo || !p.plant.Movers[i].Paced) {
				return risked.remedy.demands[i]
			}
			return allowed(p.plant, i, p.trial.regime).Clamp(present)
		}) {
			return risked, false
		}
	}
	return risked, !p.fallBack(found)
}

func middle(b plant.Band, _ float64) float64 { return b.Middle() }

// set gives the store's own movers the nearest commands to some speeds.
func (p *Projector) set(action, speeds []float64) {
	for _, i := range p.own[p.trial.store] {
		speed, m := speeds[i], &p.plant.Movers[i]
		if m.Kind == plant.Timed && speed*p.plant.Interval() < m.Timer.SpinUp+m.Timer.Tick {
			speed = 0 // it would only spin up
		}
		action[i], _ = p.admit(i, speed)
	}
}

// moveOn goes from next, which has the breach, to the action with the given demands. If that is safe
// it stops at the first safe point on the way and reports true. Otherwise the breach becomes that action's.
func (p *Projector) moveOn(found *breach, demand func(mover int, present float64) float64) bool {
	copy(p.unsafe, p.next)
	for i := range p.demands {
		p.demands[i] = demand(i, p.plant.SteadyFlow(i, p.unsafe))
	}
	p.plant.Speeds(p.wanted, p.demands)
	if p.set(p.next, p.wanted); slices.Equal(p.next, p.unsafe) {
		return false
	}
	if there := p.test(p.next, &p.trial); there.name != "" {
		*found = there
		return false
	}
	p.approach(*found)
	return true
}

// fallBack takes over where the path has ended without a safe action. The previous scan proved the backups,
// so one of them will do, at worst by eating into the margins. If none does, next is left as it is.
func (p *Projector) fallBack(found breach) bool {
	copy(p.unsafe, p.next)
	defer func() { p.trial.margin = 1 }()
	for _, p.trial.margin = range []float64{1, 0} {
		if p.trial.margin == 0 && p.test(p.unsafe, &p.trial).name == "" {
			copy(p.next, p.unsafe)
			return true
		}
		for _, b := range p.trial.backups[p.trial.store] {
			if p.set(p.next, b.speeds); p.test(p.next, &p.trial).name != "" {
				continue
			}
			if p.trial.margin == 1 {
				p.approach(found)
			}
			return true
		}
	}
	copy(p.next, p.unsafe)
	return false
}

// approach moves next, which is safe, towards unsafe, which has the breach, for as long as it stays safe.
// The search repeats only the forecast that found the breach, and its result is then given them all.
func (p *Projector) approach(found breach) {
	copy(p.middle, p.next)
	for range searches {
		copy(p.safe, p.next)
		p.trial.only = found
		for way := floats.Distance(p.safe, p.unsafe, math.Inf(1)); way > nearEnough; way /= 2 {
			for i := range p.wanted {
				p.wanted[i] = (p.unsafe[i] + p.safe[i]) / 2
			}
			p.set(p.middle, p.wanted)
			if slices.Equal(p.middle, p.safe) || slices.Equal(p.middle, p.unsafe) { // the movers have no speeds between
				break
			}
			if p.test(p.middle, &p.trial).name == "" {
				copy(p.safe, p.middle)
			} else {
				copy(p.unsafe, p.middle)
			}
		}
		if p.trial.only = (breach{}); slices.Equal(p.safe, p.next) {
			return
		}
		if found = p.test(p.safe, &p.trial); found.name == "" {
			copy(p.next, p.safe)
			return
		}
		copy(p.unsafe, p.safe)
	}
}
