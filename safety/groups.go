package safety

import (
	"cmp"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// When the rules of a group conflict, each gives way to those above it:
//
//  1. An unavailable pump is off, no more run than the most, and none runs too slowly to lift.
//  2. The stores' limits, and a stop.
//  3. The least times, and the starts an hour.
//  4. The least number running.
//
// Where a store has room for it, the projector acts early enough that the second and the third never conflict.

// zoneRules is what the projector needs to know of a zone in every regime.
type zoneRules struct {
	*plant.Zone
	groups []*plant.Group
	names  [][2]string // by group: the rules of its least and its most running

	keepsLeastTimes bool // see KeepsLeastTimes
	carriesOn       bool // see Projection.CarryOn
}

func newZoneRules(p *plant.Plant, zone *plant.Zone) zoneRules {
	z := zoneRules{Zone: zone, groups: p.GroupsOf(zone)}
	z.keepsLeastTimes = len(z.groups) == 0 || KeepsLeastTimes(p, zone.Stores[0])
	z.carriesOn = len(z.groups) > 0 || slices.ContainsFunc(zone.Stores, func(s int) bool { return fillsByItself(p, zone, s) })
	for _, g := range z.groups {
		z.names = append(z.names, [2]string{g.Name + " least running", g.Name + " most running"})
	}
	return z
}

// KeepsLeastTimes reports whether a store has room for the most that it can rise and fall while its movers
// wait out their least times. At most one of its limits is then in question at any moment, and its backup can act.
func KeepsLeastTimes(p *plant.Plant, store int) bool {
	rise, fall := p.Swing(store)
	room := plant.Band{Low: newLimit(p, store, model.Lower).edge, High: newLimit(p, store, model.Upper).edge}
	return rise+fall+p.Stores[store].Around(room.High).Width() <= room.Width()
}

// pumpChoice says which of a group's pumps are meant.
type pumpChoice bool

const (
	everyPump    pumpChoice = true
	runningPumps pumpChoice = false
)

// release lets the pumps of some groups be switched whatever their least times.
func release(m *model.Model, groups []*plant.Group, which pumpChoice) {
	for _, g := range groups {
		for _, i := range g.Movers {
			if which == everyPump || m.Runs(i) {
				m.Release(i)
			}
		}
	}
}

// staff makes next run no more of each of a zone's groups than the most, and while running no fewer than the least.
// It names the rule if it had to change anything.
func (p *Projector) staff(zone *zoneRules) (constraint string) {
	for k, g := range zone.groups {
		if p.drives.Thin(g, p.next, 0) {
			constraint = cmp.Or(constraint, zone.names[k][1])
		}
		for p.trial.regime == Running && model.Running(g, p.next) < g.LeastRunning && p.addPump(g, p.next) {
			constraint = cmp.Or(constraint, zone.names[k][0])
		}
	}
	return constraint
}

// addPump has an action run one more of a group's pumps, and reports whether there was one.
// It keeps one that is running, or else starts the weakest, which asks the least of the store.
func (p *Projector) addPump(g *plant.Group, action []float64) bool {
	best := plant.Outside
	for _, i := range g.Movers {
		command, _ := p.admit(i, p.plant.Movers[i].MinSpeed)
		if action[i] == 0 && command > 0 && (best == plant.Outside || p.readier(i, best)) {
			best = i
		}
	}
	if best == plant.Outside {
		return false
	}
	action[best], _ = p.admit(best, p.plant.Movers[best].MinSpeed)
	return true
}

func (p *Projector) readier(a, b int) bool {
	first, second := &p.plant.Movers[a], &p.plant.Movers[b]
	switch {
	case p.drives.Runs(a) != p.drives.Runs(b):
		return p.drives.Runs(a)
	case model.Alike(first, second):
		return p.drives.Movers[a].RunTime < p.drives.Movers[b].RunTime
	}
	return first.Gain < second.Gain
}

// restaff is protect for a zone with groups, where next has a breach. It reports whether the limits are sure to hold.
func (p *Projector) restaff(found breach) (sure bool) {
	sure = p.walk(found) || p.lastResort(found.remedy)
	if !sure || p.trial.regime != Running {
		return sure
	}
	// The way to safety may have stopped more pumps than it had to.
	zone := &p.zones[p.trial.zone]
	p.turnTo(p.trial.zone)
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
	duty := b.duty(p.drives)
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
	b.command(action, p.drives, b.duty(p.drives))
	for _, i := range b.zone.Movers {
		action[i], _ = p.admit(i, action[i])
	}
}

// lastResort takes over where the walk has found nothing. It eats into the margins, then runs every pump that may
// help, and breaks a least time only at the last moment at which that keeps the limit.
func (p *Projector) lastResort(b *backup) (sure bool) {
	zone, drives := &p.zones[p.trial.zone], p.drives
	defer func() { p.trial.margin, p.drives = 1, drives }()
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

	if drives != p.released {
		p.released.CopyFrom(drives)
	}
	p.drives = p.released
	release(p.released, zone.groups, everyPump)
	if p.walk(found) {
		return true
	}
	p.trial.margin = 0
	return p.isSafe(p.next)
}
