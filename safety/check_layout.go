package safety

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// checkLayout refuses ways of joining stores and movers that the projector's argument does not cover.
func checkLayout(p *plant.Plant) *Refusal {
	for s, store := range p.Stores {
		takesOverflow := slices.ContainsFunc(p.Stores, func(above plant.Store) bool { return above.SpillsInto() == s })
		switch {
		case store.Source():
		case !slices.Contains(p.Order, s):
			return refuse(p, "stores."+store.Name, "nothing can hold this level; it needs a drain, or a mover without "+
				"a flow setpoint to the outside, to a source, or to a store that has one")
		case p.Throughput(s) == 0 && !takesOverflow:
			return refuse(p, "stores."+store.Name,
				"nothing flows through this store; give it an inflow, a demand, a drain, "+
					"or a way to a mover with a flow setpoint")
		}
	}
	for i := range p.Movers {
		refusal := checkMover(p, i)
		if refusal != nil {
			return refusal
		}
	}
	for _, main := range p.Mains {
		first := &p.Movers[main.Pumps[0]]
		for _, i := range main.Pumps {
			m := &p.Movers[i]
			switch {
			case !main.Shared():
			case m.From != first.From || m.To != first.To || !slices.Equal(m.Split, first.Split):
				return refuse(p, "movers."+m.Name+".main",
					"%s and %s hinder each other and do not join the same stores, which the projector cannot prove; "+
						"give each its own discharge and friction, "+
						"and raise envelope.head to cover what the other adds",
					first.Name, m.Name)
			case m.Paced || m.Rate > 0:
				return refuse(p, "movers."+m.Name+".main",
					"a pump that shares a main must be free to keep up with the others; "+
						"remove its flow limits and its rate")
			}
		}
	}
	return nil
}

func checkMover(p *plant.Plant, mover int) *Refusal {
	m := &p.Movers[mover]
	key, zone := "movers."+m.Name, p.ZoneOf(m.Owner)
	if zone == nil {
		return refuse(p, key,
			"it neither fills nor empties a store that has limits; connect it to one, or leave it to the PLC")
	}
	for j, share := range m.Coupling {
		if share > 0 && (p.Shared(mover) || p.Shared(j) || m.Owner != p.Movers[j].Owner || !p.Plain(zone)) {
			return refuse(p, key+".coupling",
				"the projector can prove coupling only between movers that serve one store and no other, "+
					"with no inflow, drain, group or pump curve; remove it, and raise envelope.gain to cover it")
		}
	}
	fillsZone := slices.ContainsFunc(zone.Stores, func(s int) bool { return m.Fills(s) > 0 })
	switch {
	case fillsZone && slices.Contains(zone.Stores, m.From):
		return refuse(p, key,
			"gravity already joins the stores at its two ends, and the projector cannot prove such a ring; "+
				"leave out the sump that it draws on, and give the mover its suction")
	case m.TakesDuration() && !p.Plain(zone):
		return refuse(p, key+".kind",
			"the projector can prove a timed mover only for a store with no inflow, drain, split, "+
				"group or pump curve; make it on-off")
	case len(zone.Stores) > 1 && (m.Paced || m.Group != nil):
		return refuse(p, key,
			"%s and %s can only be held together, by free movers that are in no group; remove its flow setpoint or "+
				"its group, give each store a mover of its own, or describe the two as one store",
			p.Stores[zone.Stores[0]].Name, p.Stores[zone.Stores[1]].Name)
	case m.Route.Submerged && m.Delay > 0:
		return refuse(p, key+".delay", "a full pipe that enters below the surface passes on a change of flow at once; "+
			"remove the delay, and give a lag if the water is slow to speed up")
	}
	return nil
}

// runOut is how many times the last flow of its data sheet a pump may give by itself, at the setpoints.
const runOut = 1.3

// quickest is the largest share of a store that a flow which follows its level may move in one period and one lag.
const quickest = 0.25

// checkHydraulics refuses pumps that shut each other out, valves that would run backwards, stores that are too
// quick for the scan, and setpoints that gravity contradicts.
func checkHydraulics(p *plant.Plant) *Refusal {
	least, most := p.FallsWithin()
	for i := range p.Movers {
		m := &p.Movers[i]
		if !m.Hydraulic() {
			continue
		}
		key := "movers." + m.Name
		var rivals [plant.MaxMovers]float64
		for j := range p.Movers {
			rivals[j] = 1
		}
		if m.Group != nil {
			rest := &plant.Group{Movers: m.Group.Movers, MostRunning: m.Group.MostRunning - 1}
			duty := model.WeakestDuty(p, rest, model.Set(0).With(i))
			for _, j := range m.Group.Movers {
				if !duty.Has(j) {
					rivals[j] = 0
				}
			}
		}
		switch {
		case p.LiftingSpeed(i, rivals[:]) > 1:
			return refuse(p, key+".pump",
				"the other pumps on its main can raise the head above the %s at which its curve ends, and shut it "+
					"out; check the curve and the friction, or let fewer run at a time",
				p.Units.Head.Format(m.Pump.Shutoff()))
		case m.Pump != nil && m.Gain > runOut*m.Pump.Points[len(m.Pump.Points)-1].Flow:
			return refuse(p, key+".pump",
				"against a lift of %s it would deliver %s, far beyond the end of its curve; check the elevations, "+
					"the friction and the units", p.Units.Head.Format(p.StaticLift(i)), p.Units.Flow.Format(m.Gain))
		case m.Valve != nil && m.Route.Submerged && least[i]+p.Envelope.Head < 0:
			return refuse(p, key+".submerged",
				"within the limits the level beyond the valve can be the higher, and it would run backwards; "+
					"narrow the limits, or correct the elevations")
		case m.Valve != nil && most[i] <= p.Envelope.Head:
			return refuse(p, key+".valve",
				"no level within the limits is above its outlet, so it never flows; correct the elevations")
		}
		// A lag that is long beside the time in which the level changes the flow would make the two swing.
		if m.Route.FromSurface && m.Lag*(m.Peak-m.Gain) > quickest*p.Stores[m.From].Capacity {
			return refuse(p, key+".lag",
				"the level of %s changes this flow sooner than the flow can follow, "+
					"which the projector cannot prove; check the lag and the store's size", p.Stores[m.From].Name)
		}
	}
	for k, d := range p.Drains {
		for s, store := range p.Stores {
			if d.Effect(s) != 0 && p.MostDrainFlow(k)*plant.Period > quickest*store.Capacity {
				return refuse(p, "drains."+d.Name,
					"it can move all that %s holds in %.2g s, which is too quick for a scan each second; "+
						"check its size and the units", store.Name, store.Capacity/p.MostDrainFlow(k))
			}
		}
	}
	for _, zone := range p.Zones {
		for _, s := range zone.Stores {
			store := &p.Stores[s]
			_, held := p.Balancer(s)
			if (len(zone.Stores) > 1 || !held) && math.Abs(p.Imbalance(s)) > 0.1*p.Throughput(s) {
				return refuse(p, "stores."+store.Name+".setpoint",
					"no speeds hold every setpoint at once: at best %s more enters this store than leaves it; "+
						"correct the setpoints, or leave out those of the levels that only follow",
					p.Units.Flow.Format(p.Imbalance(s)))
			}
		}
	}
	return nil
}
