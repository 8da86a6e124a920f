package control

import (
	"fmt"
	"strings"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
)

// obey carries out an order, or returns why not.
func (c *Controller) obey(scan *audit.Scan, order *audit.Order) (refusal string) {
	switch order.Kind {
	case audit.StopOrder:
		if c.Armed = false; c.goesOn() {
			scan.Causes |= audit.StopOrdered
			c.stop(scan, Cause{NoTrip, "a stop was ordered"})
		}
		return ""
	case audit.ResetOrder:
		return c.reset(scan)
	case audit.ModeOrder:
		return c.choose(scan, order.Target)
	case audit.PolicyOrder:
		if c.learning, c.config.PolicyNeeds = false, nil; order.Value != 0 {
			c.config.PolicyNeeds = c.config.Power
		}
		return ""
	case audit.MoveOrder:
		return c.move(order.Target, order.Value)
	}
	return fmt.Sprintf("there is no order %q", order.Kind)
}

func (c *Controller) reset(scan *audit.Scan) (refusal string) {
	if c.State == audit.Stopping && c.doom.Code != NoTrip {
		return "the stop that ends in the trip is still under way; reset when it is over"
	}
	if c.State != audit.Tripped {
		return c.putBack(scan)
	}
	if scan.Cause != "" { // whoever gave the order cannot have known of it
		return "it has only just tripped: " + c.Trip.Text
	}
	if why := c.tripCauses(scan); len(why) > 0 {
		return why[0].Text + "; " + why[0].Code.Remedy()
	}
	c.enter(audit.Stopped, scan, "the trip was reset")
	c.Trip, c.Armed, c.Failed = Cause{}, false, 0
	return ""
}

func (c *Controller) choose(scan *audit.Scan, name string) (refusal string) {
	mode, err := audit.ParseMode(name)
	switch lacks := c.policyLacks(scan); {
	case err != nil:
		return err.Error()
	case mode == c.Chosen && c.Mode == c.Chosen:
		return ""
	case mode == audit.Observe && c.State.Active():
		return "in observe nothing could stop this run; stop it first"
	case mode.Learned() && c.State.Active() && lacks != "":
		return lacks
	case c.Chosen == audit.Observe:
		c.Armed = false
		c.unsettle()
	case mode == audit.Manual && c.State == audit.Running:
		copy(c.proposal, c.Commands)
	}
	if c.Chosen, c.Mode = mode, mode; scan.Cause == "" {
		scan.Cause = "the mode was changed"
	}
	return ""
}

func (c *Controller) move(name string, speed float64) (refusal string) {
	movers := c.config.Plant.Movers
	i := c.config.Plant.Mover(name)
	switch {
	case i == plant.Outside:
		var names []string
		for _, m := range movers {
			names = append(names, m.Name)
		}
		return fmt.Sprintf("there is no mover %q; use one of: %s", name, strings.Join(names, ", "))
	case !(speed >= 0 && speed <= 1):
		return fmt.Sprintf("%v is no speed; give a fraction of full speed, from 0 to 1", speed)
	case speed > 0 && c.Belief.Model.Movers[i].Unavailable:
		return movers[i].Name + " is not available"
	case c.Mode != audit.Manual:
		return fmt.Sprintf("the mode is %s; change it to manual first", c.Mode)
	case c.State != audit.Running:
		return fmt.Sprintf("the controller is %s; a mover can be moved only while a run is running", c.State)
	}
	c.proposal[i] = speed
	return ""
}

// Asked returns the speed that whoever is in charge asks of a mover, before the projector. Outside a run it is 0.
func (c *Controller) Asked(mover int) float64 {
	if !c.State.Active() || c.waiting {
		return 0
	}
	return c.proposal[mover]
}
