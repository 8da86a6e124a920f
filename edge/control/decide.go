package control

import (
	"math"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

// TimeLimit returns the periods that starting or stopping may take before the controller trips:
// a minute, the time to fill every store, and ample time for the slowest mover to settle.
func TimeLimit(p *plant.Plant) int {
	var fill, settle float64
	for _, s := range p.Order {
		if flow := p.Throughput(s); flow > 0 {
			fill += p.Stores[s].Capacity / flow
		}
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		settle = max(settle, m.Sluggishness()+2*m.Delay+6*m.Lag)
	}
	return int(math.Ceil((60 + fill + settle) / plant.Period))
}

// Decide completes the scan that Sense began. It reads Proposal and the PolicyFailed fault,
// fills in the rest of the record apart from the timings, and returns the outputs.
func (c *Controller) Decide(scan *audit.Scan) safety.Outputs {
	if c.asked && (scan.Faults&audit.PolicyFailed != 0 || !usable(scan.Proposal, len(c.Commands))) {
		c.fallBack(scan, "the policy failed")
	}
	doing, limit := string(c.State), c.timeLimit
	if c.draining {
		doing, limit = "draining", 2*limit
	}
	if (c.State == audit.Starting || c.State == audit.Stopping) && c.age > limit {
		c.trip(scan, causef(TimedOut, "%s took more than %v s", doing, float64(limit)*plant.Period))
	}
	if c.State == audit.Starting && !c.waiting && c.projector.Established(c.Commands) {
		if c.enter(audit.Running, scan, "the flows are established"); c.Mode == audit.Manual {
			copy(c.proposal, c.Commands)
		}
	}
	scan.Pulse = c.deciding()
	if scan.Pulse {
		c.propose(scan)
		c.Belief.Trigger()
		c.Estimate.Trigger()
	}

	var projection safety.Projection
	switch {
	case c.waiting:
	case c.State == audit.Starting:
		// Hopeless is no cause to stop here: from outside the limits, the least harmful action is the way back.
		projection = c.projector.Project(c.proposal, safety.Starting)
	case c.State == audit.Running:
		projection = c.projector.Project(c.proposal, safety.Running)
		if projection.Hopeless && !projection.CarryOn {
			c.stop(scan, causef(NoSafeAction, "no action is sure to prevent %q", projection.Constraint))
		}
	case c.State == audit.Stopping:
		projection = c.windDown(scan)
	}
	if !c.waiting && c.State != audit.Held {
		c.scans++
	}
	if !c.State.Active() && c.progress != (progress{}) { // so that a saved state needs only the circuit
		c.progress = progress{}
		c.aim()
	}

	for i := range c.Commands {
		c.Commands[i] = projection.Outputs.Speed(i)
	}
	if !c.following() {
		copy(c.Driven, c.Commands)
	}
	c.strained = projection.CarryOn
	scan.Output = append(scan.Output[:0], c.Commands...)
	scan.Intervention, scan.State, scan.Mode = projection.Constraint, c.State, c.Mode
	scan.Trip = int(c.Trip.Code)
	scan.Place = c.place
	scan.Hold = c.State == audit.Held || c.State == audit.Stopping && c.pausing
	scan.Drain = c.State == audit.Stopping && c.draining
	return projection.Outputs
}

// propose makes the proposal that stands until the next decision. The PID starts every run,
// and follows whoever else is in charge, so that it can take over without a bump.
func (c *Controller) propose(scan *audit.Scan) {
	c.observation.First, c.handOver = c.scans == 0 || c.handOver, false
	switch running := c.State == audit.Running; {
	case running && c.Mode == audit.Auto:
		copy(c.proposal, scan.Proposal)
		c.fallback.Follow(&c.observation)
	case running && c.Mode == audit.Manual:
		c.fallback.Follow(&c.observation)
	default:
		c.fallback.Propose(&c.observation, c.proposal)
	}
}
