package safety

import (
	"slices"

	"github.com/flyball-control/flyball/plant/model"
)

// restaff is protect for a zone with groups, where next has a breach. It reports whether the limits are sure to hold.
func (p *Projector) restaff(found breach) (sure bool) {
	sure = p.walk(found) || p.lastResort(found.remedy)
	if !sure || p.trial.regime != Running {
		return sure
	}
	// The way to safety may have stopped more pumps than it had to.
	zone := &p.zones[p.trial.zone]
	for _, g := range zone.groups {
		copy(p.middle, p.next)
		for model.Running(g, p.middle) < g.LeastRunning && p.addPump(g, p.middle) {
			p.lift(zone, p.middle)
			if !p.isSafe(p.middle) {
				break
			}
			copy(p.next, p.middle)
		}
	}
	return true
}

// walk takes next towards a backup one change at a time, and reports whether it came to a safe action. It first
// takes back the proposal's own switches, then changes the speeds, and then switches one pump after another.
func (p *Projector) walk(found breach) bool {
	b, zone := found.remedy, &p.zones[p.trial.zone]
	duty := b.duty(p.belief.Model)
	p.backUp(p.wanted, b)
	copy(p.unsafe, p.next)
	arrives := func() bool {
		for _, g := range zone.groups {
			p.drives.Thin(g, p.next, ^duty)
		}
		p.lift(zone, p.next)
		if slices.Equal(p.next, p.unsafe) {
			return false
		}
		copy(p.unsafe, p.next)
		// Most steps fail as the proposal did, which one forecast shows.
		p.trial.only = found
		cured := p.isSafe(p.next)
		p.trial.only = breach{}
		return cured && p.isSafe(p.next)
	}
	differs := func(i int) bool { return (p.next[i] > 0) != (p.wanted[i] > 0) }
	for _, i := range zone.Movers {
		if differs(i) && p.drives.Runs(i) == (p.wanted[i] > 0) {
			p.next[i] = p.wanted[i]
		}
	}
	if arrives() {
		return true
	}
	for _, i := range zone.Movers {
		if !differs(i) {
			p.next[i] = p.wanted[i]
		}
	}
	if arrives() {
		return true
	}
	for _, i := range zone.Movers {
		// A pump that helps is stopped only when another takes its place.
		if differs(i) && (p.wanted[i] > 0 || b.pushes(i)) {
			p.next[i] = p.wanted[i]
			if arrives() {
				return true
			}
		}
	}
	copy(p.next, p.wanted)
	return arrives()
}

// backUp makes an action next, with the zone's own movers as a backup would have them now.
func (p *Projector) backUp(action []float64, b *backup) {
	copy(action, p.next)
	b.command(action, p.drives, b.duty(p.belief.Model))
	for _, i := range b.zone.Movers {
		action[i], _ = p.admit(i, action[i])
	}
}

// lastResort takes over where the walk has found nothing. It eats into the margins, then runs every pump that may
// help, and breaks a least time only at the last moment at which that keeps the limit.
func (p *Projector) lastResort(b *backup) (sure bool) {
	zone, trial, drives := &p.zones[p.trial.zone], p.trial, p.drives
	defer func() { p.trial, p.drives = trial, drives }()
	if !p.trial.waived {
		p.trial.margin = 0
		for _, other := range p.trial.backups[p.trial.zone] {
			p.backUp(p.next, other)
			if p.isSafe(p.next) {
				return true
			}
		}
	}

	p.trial.margin, p.trial.waived = 1, true
	p.backUp(p.next, b)
	for _, g := range zone.groups {
		for _, i := range g.Movers {
			if p.next[i] == 0 && model.Running(g, p.next) < g.MostRunning {
				p.next[i], _ = p.admit(i, b.speeds[i])
			}
		}
	}
	p.lift(zone, p.next)
	found := p.test(p.next, &p.trial)
	if !found.found() {
		return true
	}

	release(p.releasable(), zone.groups)
	if p.walk(found) {
		return true
	}
	p.trial.margin = 0
	return p.isSafe(p.next)
}
