package safety

import (
	"slices"
	"sort"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// backup is the manoeuvre that keeps a zone from its limits on one side. Foreign movers do the worst that they may.
//
// In a zone of one store, its own movers that push towards the limit run as slowly as they may, and the rest as fast.
// In a zone of several they go to speeds at which gravity holds every level within both its limits.
type backup struct {
	*model.Worst
	zone    *plant.Zone
	groups  []*plant.Group
	limits  []limit
	foreign []int // the movers that count for it and that it does not own
	plain   bool  // see plant.Plant.Plain

	// bestEffort says that all it can promise is to be fully in effect before the limit is reached.
	// An inflow may be more than the pumps can carry, and so may any flow once a pump is unavailable.
	bestEffort bool

	speeds []float64 // in a group, that of any pump which is chosen to run
	flows  []float64 // the steady flows at those speeds, at the setpoints

	// In the end, with the weakest pumps that a group may come to choose:
	trend model.Trend              // at the limits' edges
	rest  [plant.MaxStores]float64 // unless the zone is plain, where its levels would stay
}

// limit is one side of a store's limits.
type limit struct {
	store int
	name  string
	level float64 // an upper one is the store's Ceiling
	width float64 // of both limits
	// edge is the level at which the backup must be able to halt the store, for the limit to hold.
	edge float64
}

func (b *backup) name() string { return b.limits[0].name }

// drift returns the flow towards the limit of a zone of one store in the end, apart from the side flow.
func (b *backup) drift() float64 { return b.trend.Drift[b.zone.Stores[0]] }

// pushes reports whether a mover drives any of the zone's stores towards the side.
func (b *backup) pushes(mover int) bool { return b.Push[mover] > 0 }

// passive reports whether the backup only halts the level, since nothing that can be counted on would bring it back.
func (b *backup) passive(p *plant.Plant) bool {
	return len(b.zone.Stores) == 1 && b.drift() == 0 && p.Envelope.SideFlow == 0
}

// holds reports whether the backup keeps each of its stores at rest within the limit's edge.
func (b *backup) holds() bool {
	return !slices.ContainsFunc(b.limits, func(l limit) bool { return b.Side.Beyond(b.rest[l.store], l.edge) > 0 })
}

// newBackups returns a zone's backups, the upper one first.
func (pl *plan) newBackups(zone *plant.Zone) (backups []*backup) {
	var parked []float64
	if len(zone.Stores) > 1 {
		parked = pl.park(zone)
	}
	for _, side := range sides {
		if pl.guards(zone, side) {
			backups = append(backups, pl.newBackup(zone, side, parked))
		}
	}
	return backups
}

// park returns flows for the movers of a zone of several stores: nearly the least that keep every lower limit.
// One manoeuvre then serves both sides, so that no limit's backup can break another limit.
func (pl *plan) park(zone *plant.Zone) []float64 {
	const steps = 20
	p := pl.plant
	flowsAt := func(step int) []float64 {
		flows := make([]float64, len(p.Movers))
		for _, i := range zone.Movers {
			m, share := &p.Movers[i], float64(step)/steps
			flows[i] = share * m.Usual
			if slices.Contains(zone.Stores, m.From) {
				flows[i] = m.FullFlow() + share*(m.Usual-m.FullFlow())
			}
		}
		return flows
	}
	if !pl.guards(zone, model.Lower) {
		return flowsAt(0)
	}
	least := sort.Search(steps, func(step int) bool { return pl.newBackup(zone, model.Lower, flowsAt(step)).holds() })
	// One step more, where the upper limits allow it, brings a low level back in good time.
	if least < steps && pl.newBackup(zone, model.Upper, flowsAt(least+1)).holds() {
		least++
	}
	return flowsAt(least)
}

// newBackup makes a zone's backup. Parked has the flows of its movers, or is nil for a zone of one store.
func (pl *plan) newBackup(zone *plant.Zone, side model.Side, parked []float64) *backup {
	p := pl.plant
	var backToBack model.Set
	for i := range p.Movers {
		if !slices.Contains(zone.Movers, i) && pl.speeds[i].High > 0 {
			backToBack = backToBack.With(i)
		}
	}
	b := &backup{
		Worst: model.NewWorst(p, zone.Stores, side, backToBack, pl.unavailable),
		zone:  zone, groups: p.GroupsOf(zone), plain: p.Plain(zone),
	}
	fed := side == model.Upper && p.Stores[zone.Stores[0]].Inflow.Any()
	b.bestEffort = len(zone.Stores) == 1 && (fed || len(b.groups) > 0)
	for i, push := range b.Push {
		if push != 0 && !slices.Contains(zone.Movers, i) {
			b.foreign = append(b.foreign, i)
		}
	}
	edges := b.Limits()
	for _, s := range zone.Stores {
		if hasLimit(p, s, side) {
			b.limits = append(b.limits, newLimit(p, s, side))
			edges[s] = b.limits[len(b.limits)-1].edge
		}
	}
	pl.setSpeeds(b, parked)

	lasting := slices.Clone(b.speeds)
	for _, g := range b.groups {
		duty := model.WeakestDuty(p, g, pl.unavailable)
		for _, i := range g.Movers {
			if !duty.Has(i) {
				lasting[i] = 0
			}
		}
	}
	b.Trend(&b.trend, lasting, edges[:])
	if !b.plain && !b.bestEffort {
		b.rest = b.Rest(lasting, pl.lastingSideFlow())
	}
	return b
}

func newLimit(p *plant.Plant, s int, side model.Side) limit {
	store := &p.Stores[s]
	limits := plant.Band{Low: store.Limits.Low, High: Ceiling(p, s)}
	l := limit{store: s, name: store.Name + " high", level: side.Of(limits), width: limits.Width()}
	if side == model.Lower {
		l.name = store.Name + " low"
	}
	l.edge = l.level - float64(side)*(model.Jitter(p, s)+2*levelMargin*l.width+store.Around(l.level).Width())
	return l
}

// setSpeeds works out where a backup takes each mover.
func (pl *plan) setSpeeds(b *backup, parked []float64) {
	p := pl.plant
	b.speeds, b.flows = make([]float64, len(p.Movers)), make([]float64, len(p.Movers))
	ends := make([]model.Side, len(p.Movers)) // of what it is allowed
	for i, push := range b.Push {
		ends[i] = model.Lower
		if push != 0 && slices.Contains(b.foreign, i) == (push > 0) {
			ends[i] = model.Upper
		}
		flows := allowed(p, i, pl.regime)
		b.flows[i] = ends[i].Of(flows)
		if parked != nil && slices.Contains(b.zone.Movers, i) {
			b.flows[i], ends[i] = flows.Clamp(parked[i]), 0
		}
	}
	p.Speeds(b.speeds, b.flows)
	for i, speed := range b.speeds {
		switch {
		case ends[i] == 0:
			b.speeds[i] = pl.speeds[i].Clamp(snap(p, i, speed, model.Upper))
		case banded(p, i) || pl.unavailable.Has(i):
			b.speeds[i] = ends[i].Of(pl.speeds[i])
		default:
			b.speeds[i] = snap(p, i, speed, -ends[i])
		}
	}
	p.Lift(b.zone.Movers, b.speeds)
	p.SteadyFlows(b.flows, b.speeds)
}

// duty returns the pumps that the backup would leave running in the end, from a model's state. It has every
// mover that is in no group.
func (b *backup) duty(m *model.Model) model.Set {
	duty := ^model.Set(0)
	for _, g := range b.groups {
		chosen := m.Duty(g)
		for _, i := range g.Movers {
			if !chosen.Has(i) {
				duty = duty.Without(i)
			}
		}
	}
	return duty
}

// goal returns the speed at which the backup leaves a mover.
func (b *backup) goal(mover int, duty model.Set) float64 {
	if !duty.Has(mover) {
		return 0
	}
	return b.speeds[mover]
}

// command fills in the next commands of the zone's own movers. A pump that is not on duty keeps running
// until its place is needed, and none is started: it would hold a place for its least time.
func (b *backup) command(commands []float64, m *model.Model, duty model.Set) {
	for _, i := range b.zone.Movers {
		speed := b.goal(i, duty)
		if m.Runs(i) {
			speed = b.speeds[i]
		}
		commands[i] = m.Nearest(i, speed)
	}
	if b.plain {
		return
	}
	for _, g := range b.groups {
		m.Thin(g, commands, ^duty)
	}
	m.Plant().Lift(b.zone.Movers, commands)
}

// Ceiling returns the highest level that the projector allows a store: its upper limit or,
// if that is lower, the level from which all that its movers have on the way at a trip still fits its capacity.
func Ceiling(p *plant.Plant, store int) float64 {
	s, coming := &p.Stores[store], 0.0
	if s.MaySpill() {
		return s.Limits.High
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		coasting := m.MostFlow(p.Envelope.Gain)*(m.Lag+m.Delay) + m.RampDownVolume(1)*(1+p.Envelope.Gain)
		coming += m.Fills(store) * coasting
	}
	return min(s.Limits.High, s.Capacity-coming)
}
