package control

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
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
		c.supervise(scan)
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

// unusable names a bad input.
func (c *Controller) unusable(scan *audit.Scan, input int) string {
	return fmt.Sprintf("%s is %s", c.config.Tags[input], scan.Checked[input])
}

// selected returns the circuit that the inputs ask for, or nil if they name none. Known is false if they cannot be read.
func (c *Controller) selected(scan *audit.Scan) (p *plant.Plant, known bool) {
	if len(c.config.Circuits) == 0 {
		return c.config.Plant, true
	}
	known = scan.Checked[c.config.Selector] == fieldbus.Good
	for k, p := range c.config.Circuits {
		if known && scan.Inputs[c.config.Selector].Value == float64(k+1) {
			return p, true
		}
	}
	return nil, known
}

// tripCause returns the first reason why a run cannot go on.
func (c *Controller) tripCause(scan *audit.Scan) cause {
	switch {
	case scan.Faults&audit.ShuttingDown != 0:
		return cause{ShutDown, "the controller was shut down"}
	case scan.Faults&audit.Stalled != 0:
		return cause{ScanStalled, "the scan stalled"}
	case scan.Faults&audit.OutputsDropped != 0:
		return cause{OutputsDropped, "the coupler dropped its outputs"}
	case max(c.FailedReads, c.FailedWrites) >= safety.Patience:
		return causef(BusFailed, "the bus failed in %d scans in a row", safety.Patience)
	}
	for n, k := range c.config.Interlocks {
		if on, known := c.bit(scan, k); known && !on {
			return causef(FirstInterlock+Code(n), "interlock %s is off", c.config.Tags[k])
		}
	}
	for _, k := range c.needed {
		if c.Validator.Lost(k) {
			return cause{SignalLost, c.unusable(scan, k)}
		}
	}
	// A broken speed signal costs the auditor some certainty; one that works and disagrees means that the model is void.
	for _, k := range c.config.Speed {
		if k != safety.Unwired && c.Validator.Lost(k) && scan.Checked[k] == fieldbus.Implausible {
			return causef(DriveDisagrees, "%s does not follow its command", c.config.Tags[k])
		}
	}
	return cause{}
}

// refusal returns the first reason why a run cannot start, or "".
func (c *Controller) refusal(scan *audit.Scan) string {
	if why := c.tripCause(scan); why.code != NoTrip {
		return why.text
	}
	if scan.Faults&audit.JournalFailed != 0 {
		return "the journal cannot store records"
	}
	for _, k := range slices.Concat(c.config.Interlocks, c.config.Permissives) {
		if on, known := c.bit(scan, k); !known {
			return c.unusable(scan, k)
		} else if !on {
			return fmt.Sprintf("permissive %s is off", c.config.Tags[k])
		}
	}
	for s, k := range c.config.Level {
		// One bad reading is bridged, but not when nothing was known of the level before it.
		if scan.Checked[k] != fieldbus.Good && c.Belief.Levels[s].Width() > c.config.Plant.Stores[s].Limits.Width()/2 {
			return c.unusable(scan, k)
		}
	}
	if p, known := c.selected(scan); !known {
		return c.unusable(scan, c.config.Selector)
	} else if p == nil {
		return fmt.Sprintf("%s is %v, and the circuits are 1 to %d", c.config.Tags[c.config.Selector], scan.Inputs[c.config.Selector].Value, len(c.config.Circuits))
	}
	return ""
}

func (c *Controller) start(scan *audit.Scan) {
	if why := c.refusal(scan); why != "" {
		scan.Cause = "start refused: " + why
		return
	}
	if p, _ := c.selected(scan); p != c.config.Plant {
		c.route(p)
	}
	c.enter(audit.Starting, scan, "the run request came on")
	c.Mode, c.observation.First = c.config.Mode, true
}

// supervise ends a run that cannot or should not go on.
func (c *Controller) supervise(scan *audit.Scan) {
	requested, requestKnown := c.bit(scan, c.config.Request)
	circuit, circuitKnown := c.selected(scan)
	switch why := c.tripCause(scan); {
	case why.code != NoTrip:
		c.trip(scan, why)
	case c.State == audit.Stopping: // a PLC may pick the next circuit as soon as it has dropped its request
	case requestKnown && !requested:
		c.stop(scan, cause{NoTrip, "the run request went off"})
	case circuitKnown && circuit != c.config.Plant:
		c.stop(scan, causef(CircuitChanged, "%s changed in mid-run", c.config.Tags[c.config.Selector]))
	}
}

// stop begins a controlled stop, which ends in a trip if its cause has a code.
func (c *Controller) stop(scan *audit.Scan, why cause) {
	c.enter(audit.Stopping, scan, why.text)
	c.windingDown, c.doom = false, why
	clear(c.landed)
}

// fallBack hands the rest of the run to the PID.
func (c *Controller) fallBack(scan *audit.Scan, why string) {
	if c.Mode == audit.Auto && c.State != audit.Stopping {
		c.Mode = audit.Fallback
		if scan.Cause != "" {
			why = scan.Cause + "; " + why
		}
		scan.Cause = why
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
