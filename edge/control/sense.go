package control

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/safety"
)

// StartRefused begins the cause of a scan in which the run request came on in vain.
const StartRefused = "start refused: "

// longestAbsence bounds the work of catching the model up. By then every run has tripped and every flow has ceased.
const longestAbsence = 3600

// Sense reads the scan's Elapsed, Faults, Inputs and Orders, and starts, stops or trips on them.
// It returns what the learned policy is to be shown, or nil if that is not to be asked.
func (c *Controller) Sense(scan *audit.Scan) *policy.Observation {
	for range min(scan.Elapsed, longestAbsence) {
		c.Belief.Step(c.Driven)
		c.Estimate.Step(c.Driven)
	}
	c.age, c.unobserved = c.age+scan.Elapsed, c.unobserved+scan.Elapsed
	scan.Cause, scan.Causes, scan.Intervention = "", 0, ""
	scan.Checked = slices.Grow(scan.Checked[:0], len(scan.Inputs))[:len(scan.Inputs)]
	c.readAvailability(scan)
	c.Validator.Validate(scan.Inputs, scan.Checked, c.charge())
	c.updateService(scan)
	if c.following() {
		c.followDrives(scan)
	}
	c.estimate(scan)
	c.FailedReads = streak(c.FailedReads, scan.Faults&audit.ReadFailed != 0)
	c.FailedWrites = streak(c.FailedWrites, scan.Faults&audit.WriteFailed != 0)

	switch {
	case c.State.Active():
		c.supervise(scan)
	case c.State == audit.Stopped && c.Chosen != audit.Observe && scan.Faults&audit.Stalled != 0:
		c.trip(scan, stalled)
	default:
		c.Mode = c.Chosen
	}
	for k := range scan.Orders {
		scan.Orders[k].Refusal = c.obey(scan, &scan.Orders[k])
	}
	requested, known := c.bit(scan, c.config.Request)
	if c.State == audit.Stopped && c.Armed && requested {
		c.start(scan)
	}
	if c.config.Sequence != nil && c.goesOn() {
		c.follow(scan)
	}
	// An edge counts only if this process saw both sides of it, with no outage between them.
	if known {
		c.Armed = !requested
	}
	if c.Validator.Lost(c.config.Request) || scan.Faults&audit.OutputsDropped != 0 {
		c.Armed = false
	}

	c.waiting, c.asked = c.mustWait(scan), false
	if c.State == audit.Starting && c.following() && !c.waiting {
		copy(c.Commands, c.Driven) // the run begins from what the drives are doing
	}
	if c.drains() && !c.waiting {
		c.scans++ // it is about to move something
		c.pause(scan, true, "the step drains the plant")
	}
	if !c.deciding() {
		return nil
	}
	if why := c.policyLacks(scan); why != "" {
		c.fallBack(scan, why)
	}
	c.observe()
	c.observation.First = !c.learning
	if c.asked, c.learning = c.Mode.Learned(), c.Mode.Learned(); !c.asked {
		return nil
	}
	return &c.observation
}

// MayStart reports whether a scan that has yet to be sensed could begin a run, which needs a snapshot from before it.
func (c *Controller) MayStart(scan *audit.Scan) bool {
	return !c.State.Active() && c.Armed && scan.Inputs[c.config.Request].Value != 0
}

// goesOn reports whether a run is under way, and has not begun to end.
func (c *Controller) goesOn() bool {
	return c.State.Active() && (c.State != audit.Stopping || c.pausing)
}

// Observation returns what any policy would be shown in the scan that Sense has begun, or nil if nothing is to be decided.
func (c *Controller) Observation() *policy.Observation {
	if !c.deciding() {
		return nil
	}
	return &c.observation
}

// Passes reports whether, in that scan, the projector would let a running plant have these speeds.
func (c *Controller) Passes(speeds []float64) bool { return c.projector.Passes(speeds, safety.Running) }

func (c *Controller) charge() safety.Charge {
	switch {
	case c.State.Active() && c.scans > 0:
		return safety.InRun
	case c.Chosen == audit.Observe || c.config.TakeOver:
		return safety.Elsewhere
	}
	return safety.BetweenRuns
}

// mustWait holds back the first outputs of a run until a crash would be remembered, until every level has been read,
// until it is clear what other hands are doing, and until what may still be flowing after a trip has ceased to matter.
func (c *Controller) mustWait(scan *audit.Scan) bool {
	if c.State != audit.Starting || c.scans > 0 {
		return false
	}
	for s, k := range c.config.Level {
		if scan.Checked[k] != fieldbus.Good {
			return true
		}
		c.Belief.Forget(s) // other hands may have moved it, so older readings would only mislead
		c.Belief.Observe(s, c.config.Value(scan.Inputs, k))
	}
	if c.drivesRamping() {
		return true
	}
	if c.heldByLeastTime() || c.Belief.Unsettled() && !c.projector.Passes(c.Commands, safety.Starting) {
		c.age = 0 // it ends by itself
		return true
	}
	return scan.Faults&audit.Unsaved != 0
}

// deciding reports whether this scan needs a new proposal.
func (c *Controller) deciding() bool {
	return (c.State == audit.Starting || c.State == audit.Running) && !c.waiting && c.scans%c.config.Plant.DecisionEvery == 0
}

// policyLacks names a lost input that the learned policy needs, or returns "".
func (c *Controller) policyLacks(scan *audit.Scan) string {
	for _, k := range c.config.PolicyNeeds {
		if c.Validator.Lost(k) {
			return fmt.Sprintf("the policy needs %s, which is %s", c.config.Tags[k], scan.Checked[k])
		}
	}
	return ""
}

func streak(scans int, goesOn bool) int {
	if !goesOn {
		return 0
	}
	return min(scans+1, safety.Patience)
}

// bit returns an on/off input. One that is not known is off.
func (c *Controller) bit(scan *audit.Scan, input int) (on, known bool) {
	known = scan.Checked[input] == fieldbus.Good
	return known && scan.Inputs[input].Value != 0, known
}

// unusable names a bad input.
func (c *Controller) unusable(scan *audit.Scan, input int) string {
	return fmt.Sprintf("%s is %s", c.config.Tags[input], scan.Checked[input])
}

// selected returns the circuit that the inputs ask for, or nil if they name none. Known is false if they cannot be read.
func (c *Controller) selected(scan *audit.Scan) (p *plant.Plant, known bool) {
	if len(c.config.Circuits) == 0 {
		return c.circuit, true
	}
	known = scan.Checked[c.config.Selector] == fieldbus.Good
	for k, p := range c.config.Circuits {
		if known && scan.Inputs[c.config.Selector].Value == float64(k+1) {
			return p, true
		}
	}
	return nil, known
}

func (c *Controller) start(scan *audit.Scan) {
	if why := c.Obstacles(scan); len(why) > 0 {
		scan.Causes |= audit.StartRefused
		scan.Cause = StartRefused + why[0]
		return
	}
	if p, _ := c.selected(scan); p != c.circuit {
		c.route(p)
		c.followDrives(scan)
	}
	c.enter(audit.Starting, scan, "the run request came on")
	c.scans, c.learning = 0, false
}

// supervise ends a run that cannot or should not go on.
func (c *Controller) supervise(scan *audit.Scan) {
	requested, requestKnown := c.bit(scan, c.config.Request)
	circuit, circuitKnown := c.selected(scan)
	switch why := c.tripCauses(scan); {
	case len(why) > 0:
		c.trip(scan, why[0])
	case !c.goesOn(): // a PLC may pick the next circuit as soon as it has dropped its request
	case requestKnown && !requested:
		scan.Causes |= audit.RequestEnded
		c.stop(scan, Cause{NoTrip, "the run request went off"})
	case circuitKnown && circuit != c.circuit:
		c.stop(scan, causef(CircuitChanged, "%s changed in mid-run", c.config.Tags[c.config.Selector]))
	}
}

// stop begins a controlled stop, which ends in a trip if its cause has a code.
func (c *Controller) stop(scan *audit.Scan, why Cause) {
	if c.State != audit.Stopping { // a pause goes on as it was, to another end
		c.stage = safety.Starting
		clear(c.landed)
	}
	c.enter(audit.Stopping, scan, why.Text)
	c.doom, c.pausing, c.draining, c.resume = why, false, false, false
}

// fallBack hands the rest of the run to the PID.
func (c *Controller) fallBack(scan *audit.Scan, why string) {
	if c.Mode.Learned() {
		c.Mode = audit.Fallback
		if scan.Cause != "" {
			why = scan.Cause + "; " + why
		}
		scan.Cause = why
	}
}

func (c *Controller) observe() {
	o := &c.observation
	o.Elapsed, c.unobserved = c.unobserved, 0
	o.Allowed = c.projector.Allowed()
	copy(o.Levels, c.readings.Levels)
	copy(o.Powers, c.readings.Powers)
	for s, level := range o.Levels {
		if c.Mode.Learned() && !c.learning && !level.Good {
			o.Levels[s] = estimate.Reading{Value: c.Belief.Levels[s].Middle(), Good: true}
		}
	}
}
