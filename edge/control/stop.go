package control

import (
	"cmp"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

// atRest is the share of a store's throughput that may still flow when a run ends and its valves close.
const atRest = 0.04

// windDown lands each level on its setpoint, and ends the run when the flows have died away. The paced movers go off for good
// as soon as the stop is sure to keep the limits without them, which from near the setpoint is at once, and so in turn do the rest.
func (c *Controller) windDown(scan *audit.Scan) safety.Projection {
	if c.scans == 0 { // the run was still waiting to move anything
		return c.end(scan)
	}
	coasts := func() bool { return slices.Max(c.proposal) == 0 && c.projector.Passes(c.proposal, safety.Coasting) }
	if c.stage == safety.Starting {
		// A level that is already beyond a limit does not get them either:
		// whoever asked for the stop may know something that we do not.
		if c.land(false); c.withinLimits() && !c.projector.Passes(c.proposal, safety.WindingDown) && !coasts() {
			c.land(true)
			return c.projector.Project(c.proposal, c.stage)
		}
		c.stage = safety.WindingDown
	}
	resting := c.land(false)
	if coasts() {
		c.stage = safety.Coasting
	}
	projection := c.projector.Project(c.proposal, c.stage)
	if resting && c.undrained() {
		c.stage = safety.WindingDown
		clear(c.landed)
	} else if resting && (projection.Hopeless || projection.Outputs.Idle()) {
		return c.end(scan)
	}
	return projection
}

func (c *Controller) end(scan *audit.Scan) safety.Projection {
	switch {
	case c.doom.Code != NoTrip:
		c.trip(scan, c.doom)
	case c.pausing:
		c.enter(audit.Held, scan, "the flows have ceased")
		c.scans, c.pausing, c.draining = 0, false, false // it goes on as a run starts
	default:
		c.enter(audit.Stopped, scan, "the flows have ceased")
	}
	return safety.Projection{}
}

func (c *Controller) withinLimits() bool {
	p := c.config.Plant
	return !slices.ContainsFunc(p.Order, func(s int) bool { return !p.Stores[s].Limits.Contains(c.Belief.Levels[s].Middle()) })
}

// landingMover returns the mover that can bring a store to a level at which it then stays.
// There is none if a demand, an inflow or gravity goes on moving the level after the stop.
func landingMover(p *plant.Plant, store int) (mover int, ok bool) {
	s := &p.Stores[store]
	mover, ok = p.Balancer(store)
	stays := !s.Demand.Any() && !s.Inflow.Any() && !p.Drained(store) && len(p.ZoneOf(store).Stores) == 1
	return mover, ok && stays && !p.Movers[mover].TakesDuration()
}

// land proposes to keep each balancer going until the level would coast to its setpoint, and reports whether the plant is at rest.
// A plant without paced movers has nothing on its way that needs a place, so it just stops.
//
// If a level is too near a limit to stop from, any plant lands, with the paced movers too where they lead the right way.
func (c *Controller) land(tooNear bool) (resting bool) {
	p := c.config.Plant
	var buffer [plant.MaxMovers]float64
	demands := buffer[:len(p.Movers)]
	resting = slices.Max(c.Commands) == 0
	windingDown := c.stage != safety.Starting
	// Where the limits do not need a landing, it must not cause a trip. Where they do, it must outrun the usual flow.
	lands, haste := p.Paced() && (!windingDown || c.draining || c.age < c.timeLimit/2), 1.0
	if tooNear {
		lands, haste = true, 2
	}
	for _, s := range p.Order {
		balancer, canLand := landingMover(p, s)
		in, out := c.Belief.Model.Coasting(s)
		landing := p.Stores[s].Setpoint
		if c.draining { // no lower, so that a sensor's error cannot keep a pump running dry
			landing = p.Stores[s].LevelError
		}
		missing := landing - (c.Belief.Levels[s].Middle() + in - out)
		enough := p.Throughput(s) * plant.Period / 2
		if m := &p.Movers[balancer]; lands && canLand && !c.landed[s] && m.Sign(s)*missing > enough {
			demands[balancer] = max(haste*p.Throughput(s), m.Gain*m.MinSpeed)
		}
		for i := range p.Movers {
			m, state := &p.Movers[i], &c.Belief.Model.Movers[i]
			trickle := atRest * cmp.Or(p.Throughput(s), m.Gain)
			if tooNear && m.Sign(s)*missing > enough {
				demands[i] = max(demands[i], m.Setpoint)
			}
			if m.Sign(s) != 0 && (state.Speed > 0 || state.Flow > trickle || state.Arrived > trickle*plant.Period || state.InTransit() > trickle*(m.Delay+plant.Period)) {
				resting = false
			}
		}
		// Once off it stays off, so that noise cannot restart it.
		c.landed[s] = windingDown && (!canLand || demands[balancer] == 0)
		resting = resting && c.landed[s]
	}
	p.Speeds(c.proposal, demands)
	return resting
}
