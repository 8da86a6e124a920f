package control

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

// atRest is the share of a store's throughput that may still flow when a run ends and its valves close.
const atRest = 0.04

// TimeLimit returns the periods that starting or stopping may take before the controller trips:
// a minute, the time to fill a store, and ample time for the slowest mover to settle.
func TimeLimit(p *plant.Plant) int {
	var fill, settle float64
	for s := range p.Stores {
		fill = max(fill, p.Stores[s].Capacity/p.Throughput(s))
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		settle = max(settle, 1/m.Ramp+2*m.Delay+6*m.Lag)
	}
	return int(math.Ceil((60 + fill + settle) / plant.Period))
}

// Decide completes the scan that Sense began. It reads Proposal and the PolicyFailed fault,
// fills in the rest of the record apart from the timings, and returns the outputs.
func (c *Controller) Decide(scan *audit.Scan) safety.Outputs {
	if c.State.Active() && (scan.Faults&audit.PolicyFailed != 0 || !usable(scan.Proposal, len(c.Commands))) {
		c.fallBack(scan, "the policy failed")
	}
	if (c.State == audit.Starting || c.State == audit.Stopping) && c.age > c.timeLimit {
		c.trip(scan, causef(TimedOut, "%s took more than %v s", c.State, float64(c.timeLimit)*plant.Period))
	}
	if c.State == audit.Starting && c.started() {
		c.enter(audit.Running, scan, "the flows are established")
	}

	var projection safety.Projection
	switch c.State {
	case audit.Starting:
		// Hopeless is no cause to stop here: from outside the limits, the least harmful action is the way back.
		projection = c.projectFallback(safety.Starting)
	case audit.Running:
		projection = c.run(scan)
	case audit.Stopping:
		projection = c.windDown(scan)
	}

	for i := range c.Commands {
		c.Commands[i] = projection.Outputs.Speed(i)
	}
	scan.Output = append(scan.Output[:0], c.Commands...)
	scan.Intervention, scan.State, scan.Mode = projection.Constraint, c.State, c.Mode
	return projection.Outputs
}

func (c *Controller) projectFallback(regime safety.Regime) safety.Projection {
	c.fallback.Propose(&c.observation, c.proposal)
	return c.projector.Project(c.proposal, regime)
}

// started reports whether each paced flow has reached its limits at both ends of its pipe, and can be kept there.
func (c *Controller) started() bool {
	p := c.config.Plant
	for i := range p.Movers {
		if state := &c.Belief.Model.Movers[i]; p.Movers[i].Paced {
			if low := safety.Demands(p, i).Low; state.Flow < low || state.Arrived < low*plant.Period {
				return false
			}
		}
	}
	return c.projector.Passes(c.Commands, safety.Running)
}

func (c *Controller) run(scan *audit.Scan) safety.Projection {
	var projection safety.Projection
	if c.Mode == audit.Auto {
		c.fallback.Follow(&c.observation)
		projection = c.projector.Project(scan.Proposal, safety.Running)
	} else {
		projection = c.projectFallback(safety.Running)
	}
	if projection.Hopeless {
		c.stop(scan, causef(NoSafeAction, "no action is sure to prevent %q", projection.Constraint))
	}
	return projection
}

// windDown lands each level on its setpoint, and ends the run when the flows have died away.
// The paced movers go off for good as soon as the stop is sure to keep the limits without them,
// which from near the setpoint is at once.
func (c *Controller) windDown(scan *audit.Scan) safety.Projection {
	if !c.windingDown {
		c.land(false)
		// A level that is already beyond a limit does not get them either:
		// whoever asked for the stop may know something that we do not.
		if c.windingDown = c.projector.Passes(c.proposal, safety.WindingDown) || !c.withinLimits(); !c.windingDown {
			c.land(true)
			return c.projector.Project(c.proposal, safety.Starting)
		}
	}
	resting := c.land(false)
	projection := c.projector.Project(c.proposal, safety.WindingDown)
	if !resting || projection.Constraint != "" && !projection.Hopeless {
		return projection
	}
	if c.doom.code != NoTrip {
		c.trip(scan, c.doom)
	} else {
		c.enter(audit.Stopped, scan, "the flows have ceased")
	}
	return safety.Projection{}
}

func (c *Controller) withinLimits() bool {
	for s, level := range c.Belief.Levels {
		if !c.config.Plant.Stores[s].Limits.Contains(level.Middle()) {
			return false
		}
	}
	return true
}

// land proposes to keep each balancer going until the level would coast to its setpoint or,
// if it would coast past and they may be used, the paced movers. It reports whether the plant is at rest.
func (c *Controller) land(usePaced bool) (resting bool) {
	p := c.config.Plant
	var buffer [plant.MaxMovers]float64
	demands := buffer[:len(p.Movers)]
	resting = slices.Max(c.Commands) == 0
	for s := range p.Stores {
		balancer, _ := p.Balancer(s)
		in, out := c.Belief.Model.Coasting(s)
		missing := p.Stores[s].Setpoint - (c.Belief.Levels[s].Middle() + in - out)
		enough := p.Throughput(s) * plant.Period / 2
		if !c.landed[s] && p.Movers[balancer].Sign(s)*missing > enough {
			demands[balancer] = p.Throughput(s)
		}
		for i := range p.Movers {
			m, state, trickle := &p.Movers[i], &c.Belief.Model.Movers[i], atRest*p.Throughput(s)
			if usePaced && m.Sign(s)*missing > enough {
				demands[i] = max(demands[i], m.Setpoint)
			}
			if m.Sign(s) != 0 && (state.Speed > 0 || state.Flow > trickle || state.Arrived > trickle*plant.Period || state.InTransit() > trickle*(m.Delay+plant.Period)) {
				resting = false
			}
		}
		// Once off it stays off, so that noise cannot restart it.
		c.landed[s] = c.windingDown && demands[balancer] == 0
		resting = resting && c.landed[s]
	}
	p.Speeds(c.proposal, demands)
	return resting
}
