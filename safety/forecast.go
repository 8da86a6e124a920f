package safety

import (
	"cmp"
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
)

const (
	// holdPeriods is how long an action may stand: its own period and one missed scan.
	holdPeriods = 2
	// longestForecast ends a forecast that has proved nothing; the action then counts as unsafe.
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

// forecaster runs the model ahead of the belief, taking the worst plant in the envelope for each limit.
type forecaster struct {
	plant  *plant.Plant
	belief *Belief

	plans     [regimes]plan
	own       [][]int     // by store: its movers
	paced     [][]int     // by store: those of them with flow limits
	flowNames [][2]string // by mover: low, high
	closing   []float64   // by mover: share of the gap to the steady flow closed in one period

	held                       [holdPeriods]*plant.Model // after each length of hold
	ahead                      *plant.Model
	hasten, hastened           bool // see play
	outlooks                   []plant.Outlook
	commands, slow, fast, flow []float64
}

func newForecaster(belief *Belief) forecaster {
	p := belief.Model.Plant()
	n := len(p.Movers)
	f := forecaster{
		plant: p, belief: belief, plans: newPlans(p),
		own: make([][]int, len(p.Stores)), paced: make([][]int, len(p.Stores)), outlooks: make([]plant.Outlook, n),
		commands: make([]float64, n), slow: make([]float64, n), fast: make([]float64, n), flow: make([]float64, n),
	}
	// A backup must work with every other scan missed, which halves a rate limit and can overstay a least time.
	tardy := *p
	tardy.Movers = slices.Clone(p.Movers)
	for i := range tardy.Movers {
		m := &tardy.Movers[i]
		m.Rate /= holdPeriods
		for _, lock := range []*float64{&m.MinOn, &m.MinOff} {
			if *lock > 0 {
				*lock += (holdPeriods - 1) * plant.Period
			}
		}
		f.flowNames, f.closing = append(f.flowNames, flowNames(m)), append(f.closing, -math.Expm1(-plant.Period/m.Lag))
		if f.own[m.Owner] = append(f.own[m.Owner], i); m.Paced {
			f.paced[m.Owner] = append(f.paced[m.Owner], i)
		}
	}
	for k := range f.held {
		f.held[k] = plant.NewModel(&tardy, plant.Period)
	}
	f.ahead = plant.NewModel(&tardy, plant.Period)
	return f
}

// trial is a question to the forecaster about one store.
type trial struct {
	*plan
	store  int
	margin float64 // 1 for the full margins and 0 for none
	// If only names a breach, no forecast is made but the one that found it.
	only breach
}

// test holds an action and then plays out each of a store's backups.
func (f *forecaster) test(action []float64, t *trial) breach {
	var buffer [holdPeriods][2]course // by length of hold
	courses, all := buffer[0][:0], t.only.name == ""
	for k := range t.backups[t.store] {
		if b := &t.backups[t.store][k]; all || t.only.during == b {
			courses = append(courses, f.newCourse(b, t.margin))
		}
	}
	longest, from := cmp.Or(t.only.hold, holdPeriods), f.belief.Model
	for hold := 1; hold <= longest; hold++ {
		m := f.held[hold-1]
		m.CopyFrom(from)
		from, courses = m, append(buffer[hold-1][:0], courses...)
		if name := f.move(m, action, t); name != "" {
			return breach{name: name, hold: hold}
		}
		for k := range courses {
			if c := &courses[k]; !f.follow(c, m, t.regime) {
				return breach{c.name, c.backup, hold, c.backup}
			}
		}
	}
	// The longer hold is usually the worse, but an action can be kinder than the backup, and then the shorter is.
	for hold := longest; hold == longest || all && hold > 0; hold-- {
		for k := range courses {
			c := &buffer[hold-1][k]
			if found := f.play(c, action, t); found.name != "" {
				found.hold, found.during = hold, c.backup
				return found
			}
		}
	}
	return breach{}
}

// play continues from the hold with one backup, until its store can come no nearer to the limit.
//
// Where a rate limit or a least time leaves the timing open, the movers do what is worst for the level.
// That may flatter a paced flow, so the backup is then played again with every mover as late as it may be.
func (f *forecaster) play(c *course, action []float64, t *trial) breach {
	f.hasten, f.hastened = true, false
	found := f.playOnce(*c, action, t)
	if f.hasten = false; found.name == "" && f.hastened && len(f.paced[t.store]) > 0 {
		return f.playOnce(*c, action, t)
	}
	return found
}

func (f *forecaster) playOnce(c course, action []float64, t *trial) breach {
	m := f.ahead
	m.CopyFrom(f.held[c.steps-1])
	copy(f.commands, action)
	// Once every drive is at the backup's speed, the flows only move towards the backup's, which are within their limits.
	for c.steps < longestForecast && f.steer(m, c.backup) {
		if name := f.move(m, f.commands, t); name != "" {
			return breach{name: name}
		}
		if !f.follow(&c, m, t.regime) {
			return breach{name: c.name, remedy: c.backup}
		}
	}
	if !f.coast(&c, m, t.regime) {
		return breach{name: c.name, remedy: c.backup}
	}
	return breach{}
}

// steer sets the commands for the next period of a backup, and reports whether any drive has yet to get there.
func (f *forecaster) steer(m *plant.Model, b *backup) (moving bool) {
	set := func(i int, command float64) {
		f.commands[i] = command
		moving = moving || m.Movers[i].Speed != b.speeds[i] || m.Movers[i].Command != b.speeds[i]
	}
	for _, i := range f.own[b.store] {
		set(i, m.Nearest(i, b.speeds[i]))
	}
	// A mover that counts gets there at once if that is worse for the limit, and as late as it may if that is better.
	for _, t := range b.terms {
		command, target := m.Nearest(t.mover, b.speeds[t.mover]), b.speeds[t.mover]
		if (f.hasten || t.foreign) && command != target && (target > command) == (t.weight > 0) {
			command, f.hastened = target, true
		}
		set(t.mover, command)
	}
	return moving
}

// move steps the model, and names a flow limit of the store's movers that may be broken at any moment of the step.
func (f *forecaster) move(m *plant.Model, speeds []float64, t *trial) string {
	if len(f.paced[t.store]) == 0 || t.only.remedy != nil {
		m.Move(speeds)
		return ""
	}
	for i := range m.Movers {
		f.slow[i], f.flow[i] = m.Movers[i].Speed, m.Movers[i].Flow
	}
	m.Move(speeds)
	for i := range m.Movers {
		if f.fast[i] = m.Movers[i].Speed; f.fast[i] < f.slow[i] {
			f.slow[i], f.fast[i] = f.fast[i], f.slow[i]
		}
	}
	for _, i := range f.paced[t.store] {
		// The flow is drawn highest with this mover fast and those that hinder it slow, and lowest the other way round.
		f.slow[i], f.fast[i] = f.fast[i], f.slow[i]
		most, least := f.plant.SteadyFlow(i, f.slow), f.plant.SteadyFlow(i, f.fast)
		f.slow[i], f.fast[i] = f.fast[i], f.slow[i]

		safe := f.plant.SafeDemand(i).Inset(t.margin * flowMargin * f.plant.Movers[i].Limits.High)
		if f.flow[i]+(most-f.flow[i])*f.closing[i] > safe.High {
			return f.flowNames[i][1]
		}
		if t.regime == Running && f.flow[i]+(least-f.flow[i])*f.closing[i] < safe.Low {
			return f.flowNames[i][0]
		}
	}
	return ""
}
