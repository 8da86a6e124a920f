package safety

import (
	"cmp"
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

const (
	// holdPeriods is how long an action may stand: its own period and one missed scan.
	holdPeriods = 2
	// longestForecast ends a forecast that has proved nothing in so many steps; the action then counts as unsafe.
	longestForecast = 20_000
)

// breach is the first constraint that a forecast could not keep. The zero value is none.
type breach struct {
	name   string
	remedy *backup // nil for a flow limit

	// It was found after a hold of so many periods, while following this backup, if any.
	hold   int
	during *backup
}

func (b breach) found() bool { return b.name != "" }

// trial is a question to the forecaster about one zone.
type trial struct {
	*plan
	zone   int
	margin float64 // 1 for the full margins and 0 for none
	// waived lets the backups switch the pumps of a group whatever their least times.
	waived bool
	// If only is a breach, no forecast is made but the one that found it.
	only breach
}

// course is the worst plant for one backup, after each length of hold.
type course struct {
	*backup
	held [holdPeriods]*model.Corner
	// room has, by limit, the level that the store must not pass.
	room [plant.MaxStores]float64
}

// forecaster runs the model ahead of the belief, taking the worst plant in the envelope for each limit.
type forecaster struct {
	plant  *plant.Plant
	belief *Belief
	flows  flowWatch

	courses  [2]course
	unguided []*backup // by zone: stands in where only the flows are watched
	ahead    *model.Corner
	commands []float64
	trend    model.Trend
}

func newForecaster(belief *Belief) forecaster {
	p := belief.Model.Plant()
	// A backup must work with every other scan missed, which halves a rate limit and can overstay a least time.
	tardy := *p
	tardy.Movers = slices.Clone(p.Movers)
	for i := range tardy.Movers {
		m := &tardy.Movers[i]
		m.Rate /= holdPeriods
		for _, least := range []*float64{&m.MinOn, &m.MinOff, &m.MinCycle} {
			if *least > 0 {
				*least += (holdPeriods - 1) * plant.Period
			}
		}
	}
	f := forecaster{
		plant: p, belief: belief, flows: newFlowWatch(p),
		ahead: model.NewCorner(&tardy), commands: make([]float64, len(p.Movers)),
	}
	for _, zone := range p.Zones {
		f.unguided = append(f.unguided, &backup{Worst: model.NewWorst(p, zone.Stores, model.Upper, 0, 0)})
	}
	for k := range f.courses {
		for hold := range holdPeriods {
			f.courses[k].held[hold] = model.NewCorner(&tardy)
		}
	}
	return f
}

// test holds an action and then plays out each of a zone's backups.
func (f *forecaster) test(action []float64, t *trial) breach {
	all, courses := !t.only.found(), f.courses[:0]
	for _, b := range t.backups[t.zone] {
		if all || t.only.during == b {
			courses = f.add(courses, b, t)
		}
	}
	guided, longest := courses, cmp.Or(t.only.hold, holdPeriods)
	if len(courses) == 0 {
		courses = f.add(courses, f.unguided[t.zone], t)
	}
	for hold := 1; hold <= longest; hold++ {
		for k := range courses {
			c := &courses[k]
			corner := c.held[hold-1]
			if hold > 1 {
				corner.Continue(c.held[hold-2])
			}
			if k > 0 { // the paced flows are the same in each
				corner.Step(action)
			} else if name := f.flows.step(corner, action, t); name != "" {
				return breach{name: name, hold: hold}
			}
			name := c.passed(corner)
			if name != "" {
				return breach{name, c.backup, hold, c.backup}
			}
		}
	}
	// The longer hold is usually the worse, but an action can be kinder than the backup, and then the shorter is.
	for hold := longest; hold == longest || all && hold > 0; hold-- {
		for k := range guided {
			found := f.play(&guided[k], hold, action, t)
			if found.found() {
				found.hold, found.during = hold, guided[k].backup
				return found
			}
		}
	}
	return breach{}
}

// add begins a course from the belief.
func (f *forecaster) add(courses []course, b *backup, t *trial) []course {
	courses = courses[:len(courses)+1]
	c := &courses[len(courses)-1]
	c.backup = b
	c.held[0].Begin(f.belief.Bounds, b.Worst, t.sideVolume())
	straying := 0.0
	for _, s := range b.Stores {
		straying += f.belief.Straying(s, b.Side)
	}
	for k, l := range b.limits {
		inset := f.belief.jitter[l.store] + t.margin*levelMargin*l.width + straying + b.reserve
		if len(b.groups) > 0 && !t.waived {
			// A level that an inflow raises is believed at once, so its bound can jump by the sensor's error.
			// That must not cost a least time.
			inset += t.margin * f.plant.Stores[l.store].Around(l.level).Width()
		}
		c.room[k] = l.level - float64(b.Side)*inset
		// Such a store can only have begun beyond its limit. All that can be asked is that it goes no further.
		level := c.held[0].Level(l.store)
		if b.Side.Beyond(level, c.room[k]) > 0 && b.passive(f.plant) {
			c.room[k] = level
		}
	}
	return courses
}

// passed names a limit that a corner has gone beyond, or returns "".
func (c *course) passed(corner *model.Corner) string {
	for k := range c.limits {
		if c.Side.Beyond(corner.Level(c.limits[k].store), c.room[k]) > 0 {
			return c.limits[k].name
		}
	}
	return ""
}

// play continues from a hold with one backup, until its stores can come no nearer to their limits.
//
// Where a rate limit or a least time leaves the timing open, the movers do what is worst for the level.
// That may flatter a paced flow, so the backup is then played again with every mover as late as it may be.
func (f *forecaster) play(c *course, hold int, action []float64, t *trial) breach {
	found, hastened := f.playOnce(c, hold, action, t, true)
	if !found.found() && hastened && f.flows.watches(t.zone) {
		found, _ = f.playOnce(c, hold, action, t, false)
	}
	return found
}

func (f *forecaster) playOnce(c *course, hold int, action []float64, t *trial, hasten bool) (_ breach, hastened bool) {
	corner := f.ahead
	corner.Continue(c.held[hold-1])
	copy(f.commands, action)
	f.creditStrongest(c.backup)
	duty := c.duty(corner.Model)
	if t.waived {
		release(corner.Model, c.groups)
	}
	// Once every drive is at the backup's speed, the flows only move towards the backup's, which keep their limits.
	for steps := range longestForecast {
		c.command(f.commands, corner.Model, duty)
		hastened = f.hasten(c.backup, hasten) || hastened
		if f.arrived(c.backup, duty) {
			return f.settle(c, t, steps), hastened
		}
		if len(c.groups) > 0 {
			corner.Leap(f.commands, f.calm(c.backup, duty))
		} else if name := f.flows.step(corner, f.commands, t); name != "" {
			return breach{name: name}, hastened
		}
		name := c.passed(corner)
		if name != "" {
			return breach{name: name, remedy: c.backup}, hastened
		}
	}
	return breach{name: c.name(), remedy: c.backup}, hastened
}

// creditStrongest gives the motion of each foreign standby pump to a pump of its group that counts, and is slower.
// Otherwise the forecast would always see a changeover, with a dip in flow that need never come.
func (f *forecaster) creditStrongest(b *backup) {
	for _, i := range b.foreign {
		if !b.standby.Has(i) {
			continue
		}
		for _, j := range f.plant.Movers[i].Group.Movers {
			standby, counted := &f.ahead.Movers[i], &f.ahead.Movers[j]
			if !b.standby.Has(j) && standby.Speed > counted.Speed {
				standby.Speed, counted.Speed = counted.Speed, standby.Speed
				standby.Flow, counted.Flow = counted.Flow, standby.Flow
			}
		}
	}
}

// hasten has a mover that counts get to the backup's speed at once if that is worse for the limit, and as late
// as it may if that is better. It does so for the foreign movers, and if asked for the zone's own.
func (f *forecaster) hasten(b *backup, ownToo bool) (hastened bool) {
	hurry := func(i int) {
		goal, push := b.speeds[i], b.Push[i]
		if push != 0 && f.commands[i] != goal && (goal > f.commands[i]) == (push > 0) {
			f.commands[i], hastened = goal, true
		}
	}
	for _, i := range b.foreign {
		f.commands[i] = f.ahead.Nearest(i, b.speeds[i])
		if b.standby.Has(i) {
			f.commands[i] = 0
		}
		hurry(i)
	}
	if ownToo {
		for _, i := range b.zone.Movers {
			hurry(i)
		}
	}
	return hastened
}

// arrived reports whether every drive that matters to a backup is where that leaves it.
func (f *forecaster) arrived(b *backup, duty model.Set) bool {
	for _, movers := range [...][]int{b.zone.Movers, b.foreign} {
		for _, i := range movers {
			state, goal := &f.ahead.Movers[i], b.goal(i, duty)
			if state.Speed != goal || state.Command != goal {
				return false
			}
		}
	}
	return true
}

// calm returns the whole seconds for which the present commands stand: until a ramp or a least time ends.
func (f *forecaster) calm(b *backup, duty model.Set) float64 {
	seconds := math.Inf(1)
	for _, movers := range [...][]int{b.zone.Movers, b.foreign} {
		for _, i := range movers {
			m, command := &f.plant.Movers[i], f.commands[i]
			gap := math.Abs(command - f.ahead.Movers[i].Speed)
			if gap > 0 || command != f.ahead.Movers[i].Command {
				seconds = min(seconds, gap*m.RampTime())
			}
			if command == b.goal(i, duty) {
				continue
			}
			// A pump with no time to wait is waiting for another's place. Anything else is held by its rate.
			wait := f.ahead.Wait(i)
			if wait > 0 || m.Group == nil {
				seconds = min(seconds, wait)
			}
			if m.Rate > 0 {
				seconds = 0
			}
		}
	}
	if math.IsInf(seconds, 1) {
		return plant.Period
	}
	return max(math.Ceil(seconds/plant.Period), 1) * plant.Period
}
