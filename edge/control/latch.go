package control

import (
	"maps"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/safety"
)

// Latch is what must outlast a controller, so that its successor starts no run that this one would not have.
// Pumps that were taken out are not in it: the successor tries them again.
type Latch struct {
	Mode   audit.Mode `json:"mode"`   // as chosen
	Active bool       `json:"active"` // a run is under way
	Moving bool       `json:"moving"` // material may be moving although no run is
	Trip   Cause      `json:"trip"`
	// Dead has, by tag, the level sensors that must not be believed until they change.
	Dead map[string]safety.LevelSensor `json:"dead,omitempty"`
}

// Equal reports whether two latches say the same.
func (l Latch) Equal(other Latch) bool {
	return l.Mode == other.Mode &&
		l.Active == other.Active &&
		l.Moving == other.Moving &&
		l.Trip == other.Trip &&
		maps.Equal(l.Dead, other.Dead)
}

// Latch returns the present latch.
func (c *Controller) Latch() Latch {
	l := Latch{Mode: c.Chosen, Active: c.Phase.in(inRun), Trip: c.Trip}
	if c.Phase == aborting {
		l.Trip = c.pendingTrip
	}
	l.Moving = !l.Active && (c.Belief.Strays != nil || c.Chosen == audit.Observe)
	for s, sensor := range c.Validator.Levels {
		if sensor.Dead != fieldbus.Good {
			if l.Dead == nil {
				l.Dead = map[string]safety.LevelSensor{}
			}
			l.Dead[c.config.Tags[c.config.Level[s]]] = safety.LevelSensor{Raw: sensor.Raw, Dead: sensor.Dead}
		}
	}
	return l
}

// Resume gives a new controller the latch that its predecessor left.
func (c *Controller) Resume(l Latch) {
	c.Chosen = l.Mode
	c.Mode = l.Mode
	c.Trip = l.Trip
	if l.Active && l.Trip.Code == NoTrip {
		c.Trip = Cause{UncleanEnd, "the controller ended in mid-run, without shutting down"}
	}
	if c.Trip.Code != NoTrip {
		c.fire(tripNeeded)
	}
	if l.Active || l.Moving {
		c.unsettle()
	}
	c.Belief.ForgetTimes() // nobody knows for how long they have rested
	for s, k := range c.config.Level {
		if sensor, ok := l.Dead[c.config.Tags[k]]; ok {
			c.Validator.Levels[s] = sensor
		}
	}
}

// unsettle allows for flows that this controller did not command, on any circuit.
func (c *Controller) unsettle() {
	c.Belief.Unsettle(append(slices.Clip(c.config.Circuits), c.circuit)...)
}
