package safety

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// course is the worst move of a store towards a limit in a forecast.
type course struct {
	*backup
	steps int
	rise  float64 // without the side flow
	room  float64
	floor float64 // the rise at which the store would be empty
}

func (f *forecaster) newCourse(b *backup, margin float64) course {
	limits, level := b.limits.Inset(f.belief.jitter[b.store]+margin*levelMargin*b.limits.Width()), f.belief.Levels[b.store]
	in, out := f.belief.straying(b.store)
	c := course{backup: b, room: limits.High - level.High - in, floor: -level.High}
	if b.side < 0 {
		c.room, c.floor = level.Low-limits.Low-out, math.Inf(-1)
	}
	// Such a store can only have begun beyond its limit. All that can be asked is that it goes no further.
	if c.room < 0 && b.passive(f.plant) {
		c.room = 0
	}
	return c
}

// follow adds the model's last step to a course, and reports whether there is still room.
func (f *forecaster) follow(c *course, m *plant.Model, regime Regime) bool {
	var towards, away float64
	for k := range c.terms {
		t := &c.terms[k]
		if volume := t.weight * m.Movers[t.mover].AtEnd(t.far); volume > 0 {
			towards += volume
		} else {
			away += volume
		}
	}
	return f.add(c, towards, away, regime)
}

// add takes one period's volumes. Those that lead away from the limit are negative, and cannot do more than empty the store.
func (f *forecaster) add(c *course, towards, away float64, regime Regime) bool {
	if c.rise += away + c.drift*plant.Period; c.rise < c.floor {
		c.rise = c.floor
	}
	c.rise += towards
	c.steps++
	return c.rise+f.sideVolume(c.steps, regime) <= c.room
}

// coast follows a course at constant speeds, and reports whether it keeps within its room for ever.
func (f *forecaster) coast(c *course, m *plant.Model, regime Regime) bool {
	outlooks, irregular := f.outlooks[:len(c.terms)], 0
	for k, t := range c.terms {
		m.Outlook(&outlooks[k], t.mover, t.far)
		irregular = max(irregular, outlooks[k].Irregular)
	}
	lasting := (c.rate + lastingSideFlow(f.plant, regime)) * plant.Period
	for step := 1; c.steps < longestForecast; step++ {
		// From here on each volume closes in on its steady one by a constant factor. Excess and
		// total are what those above it add to the next step at the most, and to all steps together.
		var towards, away, excess, total float64
		for k := range outlooks {
			o, weight := &outlooks[k], c.terms[k].weight
			volume := weight * o.Next()
			if volume > 0 {
				towards += volume
			} else {
				away += volume
			}
			if step > irregular {
				if gap := (volume - weight*o.Steady) * o.Decay; gap > 0 {
					excess, total = excess+gap, total+gap/(1-o.Decay)
				}
			}
		}
		if !f.add(c, towards, away, regime) {
			return false
		}
		if step <= irregular || lasting > 0 {
			continue
		}
		side, sideToCome := f.sideVolume(c.steps, regime), 0.0
		if regime >= WindingDown {
			sideToCome = f.sideVolume(longestForecast, regime) - side
		}
		if c.rise+side+total+sideToCome <= c.room || (c.rate+f.plant.Envelope.SideFlow)*plant.Period+excess <= 0 {
			return true
		}
	}
	return false
}

// sideVolume returns the most that the side flow adds up to in so many periods.
// How much of its bound has gone since the stop request is unknown, so all of it is taken to be still to come.
func (f *forecaster) sideVolume(steps int, regime Regime) float64 {
	volume := f.plant.Envelope.SideFlow * plant.Period * float64(steps)
	if regime >= WindingDown && volume > f.plant.Envelope.SideVolume {
		return f.plant.Envelope.SideVolume
	}
	return volume
}
