package control

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/safety"
)

// longestAbsence bounds the work of catching the model up. By then every run has tripped and every flow has ceased.
const longestAbsence = 3600

// Sense reads the scan's Elapsed, Faults and Inputs, and starts, stops or trips on them.
// It returns what the learned policy is to be shown, or nil if that is not to be asked.
func (c *Controller) Sense(scan *audit.Scan) *policy.Observation {
	for range min(scan.Elapsed, longestAbsence) {
		c.Belief.Advance(c.Commands)
	}
	c.age += scan.Elapsed
	scan.Cause, scan.Intervention = "", ""
	scan.Checked = slices.Grow(scan.Checked[:0], len(scan.Inputs))[:len(scan.Inputs)]
	c.Validator.Validate(scan.Inputs, scan.Checked, c.State.Active())
	c.FailedReads = streak(c.FailedReads, scan.Faults&audit.ReadFailed != 0)
	c.FailedWrites = streak(c.FailedWrites, scan.Faults&audit.WriteFailed != 0)

	requested, known := c.bit(scan, c.config.Request)
	c.observation.First = false
	switch {
	case c.State.Active():
		if cause := c.tripCause(scan); cause != "" {
			c.enter(audit.Tripped, scan, cause)
		} else if known && !requested && c.State != audit.Stopping {
			c.stop(scan, "the run request went off", "")
		}
	case c.State == audit.Stopped && c.Armed && requested:
		c.start(scan)
	}
	// An edge counts only if this process saw both sides of it, with no outage between them.
	if known {
		c.Armed = !requested
	}
	if c.Validator.Lost(c.config.Request) || scan.Faults&audit.OutputsDropped != 0 {
		c.Armed = false
	}

	if !c.State.Active() {
		return nil
	}
	c.observe(scan)
	for _, k := range c.config.PolicyNeeds {
		if c.Validator.Lost(k) {
			c.fallBack(scan, fmt.Sprintf("the policy needs %s, which is %s", c.config.Tags[k], scan.Checked[k]))
		}
	}
	if c.Mode != audit.Auto || c.State == audit.Stopping {
		return nil
	}
	return &c.observation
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

// tripCause returns the first reason why a run cannot go on, or "".
func (c *Controller) tripCause(scan *audit.Scan) string {
	switch {
	case scan.Faults&audit.ShuttingDown != 0:
		return "the controller was shut down"
	case scan.Faults&audit.Stalled != 0:
		return "the scan stalled"
	case scan.Faults&audit.OutputsDropped != 0:
		return "the coupler dropped its outputs"
	case max(c.FailedReads, c.FailedWrites) >= safety.Patience:
		return fmt.Sprintf("the bus failed in %d scans in a row", safety.Patience)
	}
	for _, k := range c.config.Interlocks {
		if on, known := c.bit(scan, k); known && !on {
			return fmt.Sprintf("interlock %s is off", c.config.Tags[k])
		}
	}
	for _, needed := range [][]int{c.config.Level, c.config.Interlocks, {c.config.Request}} {
		for _, k := range needed {
			if c.Validator.Lost(k) {
				return fmt.Sprintf("%s is %s", c.config.Tags[k], scan.Checked[k])
			}
		}
	}
	// A broken speed signal costs the auditor some certainty; one that works and disagrees means that the model is void.
	for _, k := range c.config.Speed {
		if k != safety.Unwired && c.Validator.Lost(k) && scan.Checked[k] == fieldbus.Implausible {
			return fmt.Sprintf("%s does not follow its command", c.config.Tags[k])
		}
	}
	return ""
}

// refusal returns the first permissive that is not met, or "".
func (c *Controller) refusal(scan *audit.Scan) string {
	if cause := c.tripCause(scan); cause != "" {
		return cause
	}
	if scan.Faults&audit.JournalFailed != 0 {
		return "the journal cannot store records"
	}
	for _, k := range c.config.Interlocks {
		if scan.Checked[k] != fieldbus.Good {
			return fmt.Sprintf("%s is %s", c.config.Tags[k], scan.Checked[k])
		}
	}
	for s, k := range c.config.Level {
		// One bad reading is bridged, but not when nothing was known of the level before it.
		if c.Belief.Levels[s].Width() > c.config.Plant.Stores[s].Limits.Width()/2 {
			return fmt.Sprintf("%s is %s", c.config.Tags[k], scan.Checked[k])
		}
	}
	return ""
}

func (c *Controller) start(scan *audit.Scan) {
	if cause := c.refusal(scan); cause != "" {
		scan.Cause = "start refused: " + cause
		return
	}
	c.enter(audit.Starting, scan, "the run request came on")
	c.Mode, c.observation.First = c.config.Mode, true
}

// stop begins a controlled stop, which ends in a trip if doom gives a cause for one.
func (c *Controller) stop(scan *audit.Scan, cause, doom string) {
	c.enter(audit.Stopping, scan, cause)
	c.windingDown, c.doom = false, doom
	clear(c.landed)
}

// fallBack hands the rest of the run to the PID.
func (c *Controller) fallBack(scan *audit.Scan, cause string) {
	if c.Mode == audit.Auto && c.State != audit.Stopping {
		c.Mode = audit.Fallback
		if scan.Cause != "" {
			cause = scan.Cause + "; " + cause
		}
		scan.Cause = cause
	}
}

func (c *Controller) observe(scan *audit.Scan) {
	reading := func(k int) policy.Reading {
		if k == safety.Unwired || scan.Checked[k] != fieldbus.Good {
			return policy.Reading{}
		}
		return policy.Reading{Value: scan.Inputs[k].Value, Good: true}
	}
	o := &c.observation
	o.Elapsed = scan.Elapsed
	for s, k := range c.config.Level {
		if o.Levels[s] = reading(k); o.First && !o.Levels[s].Good {
			o.Levels[s] = policy.Reading{Value: c.Belief.Levels[s].Middle(), Good: true}
		}
	}
	for i, k := range c.config.Power {
		o.Powers[i] = reading(k)
	}
}
