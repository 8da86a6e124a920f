package control

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/safety"
)

// Status is what the controller tells a PLC. It moves nothing.
type Status struct {
	Ready bool // a run would start if the request came on now
	State int  // 1 stopped, 2 starting, 3 running, 4 stopping, 5 tripped, 6 held; a PLC sees 0 when there is no controller
	Cause Code // the first cause, while tripped
	Step  int  // of the recipe, or 0
}

// Status describes the controller after the scan that it has just decided.
func (c *Controller) Status(scan *audit.Scan) Status {
	return Status{
		Ready: c.State == audit.Stopped && c.Armed && len(c.Obstacles(scan)) == 0,
		State: c.State.Code(),
		Cause: c.Trip.Code, Step: c.place.Step,
	}
}

// Obstacles gives every reason why a run could not start in a scan that has been sensed, the gravest first.
func (c *Controller) Obstacles(scan *audit.Scan) (all []string) {
	add := func(why string) {
		if !slices.Contains(all, why) {
			all = append(all, why)
		}
	}
	if c.Chosen == audit.Observe {
		add("the mode is observe")
	}
	for _, why := range c.tripCauses(scan) {
		if add(why.Text); why.Code == BusFailed {
			return all // the rest would only list its inputs
		}
	}
	if scan.Faults&audit.JournalFailed != 0 {
		add("the journal cannot store records")
	}
	for _, why := range c.unmet(scan) {
		add(why)
	}
	if p, known := c.selected(scan); !known {
		add(c.unusable(scan, c.config.Selector))
	} else if p == nil {
		add(fmt.Sprintf("%s is %v, and the circuits are 1 to %d", c.config.Tags[c.config.Selector], scan.Inputs[c.config.Selector].Value, len(c.config.Circuits)))
	}
	if why := c.sequenceObstacle(scan); why != "" {
		add(why)
	}
	return all
}

// unmet names each interlock or permissive that cannot be told, and each permissive that does not hold.
func (c *Controller) unmet(scan *audit.Scan) (all []string) {
	for n, condition := range slices.Concat(c.config.Interlocks, c.config.Permissives) {
		if k := condition.Bad(scan.Checked); k != safety.Unwired {
			all = append(all, c.unusable(scan, k))
		} else if n >= len(c.config.Interlocks) && !condition.Holds(scan.Inputs) {
			all = append(all, "permissive "+condition.Unmet())
		}
	}
	return all
}
