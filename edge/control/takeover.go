package control

import (
	"math"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

// idleSpeed is the most that the speed signal of a drive at rest may show.
const idleSpeed = 0.02

// foundDrive is what a drive has shown while other hands were in charge of it.
type foundDrive struct {
	Speeds [safety.Patience]float64 `json:"speeds"` // in the latest scans, the newest first
}

// following reports whether other hands may be running the plant: a run of ours has yet to move anything.
func (c *Controller) following() bool {
	return c.config.TakeOver && (!c.State.Active() || c.scans == 0)
}

// noteAvailability takes each mover's "available" input. One that cannot be read stays as it was.
func (c *Controller) noteAvailability(scan *audit.Scan) {
	for i, k := range c.config.Available {
		if k != safety.Unwired && scan.Inputs[k].Quality == fieldbus.Good {
			c.Belief.SetAvailable(i, scan.Inputs[k].Value != 0)
		}
	}
}

// followDrives has the models follow what the drives show, so that each pump's least times are counted from
// when it was seen to switch. A switch is seen late, if anything, and so no time is cut short.
func (c *Controller) followDrives(scan *audit.Scan) {
	for i := range c.Found {
		m, found := &c.config.Plant.Movers[i], &c.Found[i]
		speed, known := c.shownSpeed(scan, i)
		if !known {
			continue
		}
		copy(found.Speeds[1:], found.Speeds[:])
		found.Speeds[0] = speed
		c.Driven[i] = 0
		if speed > max(idleSpeed, m.MinSpeed/2) {
			c.Driven[i] = plant.Band{Low: m.MinSpeed, High: 1}.Clamp(speed)
		}
		if math.Abs(speed-c.Belief.Model.Movers[i].Speed) > steadyWithin(m)+m.Ramp*plant.Period {
			c.Belief.Adopt(i, speed)
			c.Estimate.Hold(i, speed, c.Estimate.Movers[i].Gain*c.Belief.Model.Movers[i].Flow)
		}
	}
	safety.Round(c.Driven)
}

// shownSpeed returns the speed that a drive shows. One with no signal is taken to be off.
func (c *Controller) shownSpeed(scan *audit.Scan, mover int) (speed float64, known bool) {
	input := c.config.Speed[mover]
	if input == safety.Unwired {
		input = c.config.Running.Of(mover)
	}
	if input == safety.Unwired || c.config.Plant.Movers[mover].TakesDuration() {
		return 0, true
	}
	shown := c.reading(scan, input)
	return plant.Band{High: 1}.Clamp(shown.Value), shown.Good
}

// steadyWithin returns how much the speed signal of a steady drive may change.
func steadyWithin(m *plant.Mover) float64 { return idleSpeed + 4*m.DriveNoise }

// drivesRamping reports whether other hands have a drive on its way up or down, so that it is not yet clear
// whether it is to run. A run waits for that no longer than the slowest ramp.
func (c *Controller) drivesRamping() bool {
	for i, found := range c.Found {
		m, speed := &c.config.Plant.Movers[i], found.Speeds[0]
		changing := math.Abs(speed-found.Speeds[len(found.Speeds)-1]) > steadyWithin(m)
		creeping := speed > idleSpeed && c.Driven[i] == 0
		if (changing || creeping) && float64(c.age)*plant.Period <= m.RampTime()+safety.Patience*plant.Period {
			return true
		}
	}
	return false
}
