package safety

import (
	"math"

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
}

// forecaster runs the model ahead of the belief, taking the worst plant in the envelope for each limit.
type forecaster struct {
	plant  *plant.Plant
	belief *Belief

	backups   [regimes][]backup
	flowNames [][2]string // by mover: low, high
	approach  []float64   // by mover: share of the gap to the steady flow closed in one period

	held, ahead      *plant.Model
	heldRise         []float64 // by backup: the worst move towards its limit during the hold
	slow, fast, flow []float64
}

func newForecaster(belief *Belief) forecaster {
	p := belief.Model.Plant()
	n := len(p.Movers)
	f := forecaster{
		plant: p, belief: belief,
		held: plant.NewModel(p, plant.Period), ahead: plant.NewModel(p, plant.Period),
		heldRise: make([]float64, 2*len(p.Stores)),
		slow:     make([]float64, n), fast: make([]float64, n), flow: make([]float64, n),
	}
	for regime := range regimes {
		for s := range p.Stores {
			f.backups[regime] = append(f.backups[regime], newBackup(p, regime, s, 1), newBackup(p, regime, s, -1))
		}
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		f.flowNames = append(f.flowNames, [2]string{m.Name + " flow low", m.Name + " flow high"})
		f.approach = append(f.approach, -math.Expm1(-plant.Period/m.Lag))
	}
	return f
}

// test holds an action and then plays out each backup. Margin is 1 for the full margins and 0 for none.
func (f *forecaster) test(action []float64, regime Regime, margin float64) breach {
	backups := f.backups[regime]
	f.held.CopyFrom(f.belief.Model)
	clear(f.heldRise)
	for step := 1; step <= holdPeriods; step++ {
		if name := f.moveWithinFlowLimits(f.held, action, regime, margin); name != "" {
			return breach{name: name}
		}
		for k := range backups {
			b := &backups[k]
			f.heldRise[k] += f.rise(f.held, b)
			if f.heldRise[k]+f.sideVolume(step, regime) > f.room(b, margin) {
				return breach{b.name, b}
			}
		}
		// After each length of hold: an action can be kinder than the backup, and then the shorter is the worse.
		for k := range backups {
			if found := f.play(&backups[k], step, f.heldRise[k], regime, margin); found.name != "" {
				return found
			}
		}
	}
	return breach{}
}

// play continues from a hold of so many periods with one backup, until its store can come no nearer to the limit.
func (f *forecaster) play(b *backup, held int, rise float64, regime Regime, margin float64) breach {
	m, room := f.ahead, f.room(b, margin)
	m.CopyFrom(f.held)
	var ramps, delay float64
	for i := range m.Movers {
		ramps = max(ramps, math.Abs(b.speeds[i]-m.Movers[i].Speed)/f.plant.Movers[i].Ramp)
		if f.plant.Movers[i].To == b.store {
			delay = max(delay, f.plant.Movers[i].Delay)
		}
	}
	rampSteps := int(math.Ceil(ramps / plant.Period))
	// From this step on, every flow at the store moves steadily towards the backup's.
	monotone := rampSteps + int(math.Ceil(delay/plant.Period)) + 1

	for step := 1; step <= longestForecast; step++ {
		if step > rampSteps {
			m.Move(b.speeds) // the backup's own steady flows are within the limits
		} else if name := f.moveWithinFlowLimits(m, b.speeds, regime, margin); name != "" {
			return breach{name: name}
		}
		rise += f.rise(m, b)
		if rise+f.sideVolume(held+step, regime) > room {
			break
		}
		if step >= monotone && f.settled(m, b, room-rise, regime) {
			return breach{}
		}
	}
	return breach{b.name, b}
}

// settled reports whether a store whose flows are all monotone is sure to stay within the room that it has left.
func (f *forecaster) settled(m *plant.Model, b *backup, room float64, regime Regime) bool {
	rate, pushed := f.plant.Envelope.SideFlow, false
	for i := range m.Movers {
		rate += max(b.worst(f.plant, i, f.atStore(m, i, b.store)/plant.Period), b.worst(f.plant, i, b.demands[i]))
		pushed = pushed || b.push(&f.plant.Movers[i]) > 0 && b.speeds[i] > 0
	}
	if rate <= 0 {
		return true
	}
	if regime != WindingDown || pushed {
		return false
	}
	coasting, out := m.Coasting(b.store)
	if b.side < 0 {
		coasting = out
	}
	return coasting*(1+f.plant.Envelope.Gain)+f.sideVolume(longestForecast, regime) <= room
}

// room returns the volume between the worst present level and the guarded limit.
func (f *forecaster) room(b *backup, margin float64) float64 {
	limits := f.plant.Stores[b.store].Limits
	limits = limits.Inset(margin * levelMargin * limits.Width())
	if b.side > 0 {
		return limits.High - f.belief.Levels[b.store].High
	}
	return f.belief.Levels[b.store].Low - limits.Low
}

// rise returns the most that the model's last step can have moved the store towards the guarded limit.
func (f *forecaster) rise(m *plant.Model, b *backup) float64 {
	sum := 0.0
	for i := range m.Movers {
		sum += b.worst(f.plant, i, f.atStore(m, i, b.store))
	}
	return sum
}

// atStore returns the volume that passed the store's end of a mover in the last step.
func (f *forecaster) atStore(m *plant.Model, mover, store int) float64 {
	if f.plant.Movers[mover].To == store {
		return m.Movers[mover].Arrived
	}
	return m.Movers[mover].Left
}

// sideVolume returns the most that the side flow adds up to in so many periods.
// How much of its bound has gone since the stop request is unknown, so all of it is taken to be still to come.
func (f *forecaster) sideVolume(steps int, regime Regime) float64 {
	volume := f.plant.Envelope.SideFlow * plant.Period * float64(steps)
	if regime == WindingDown {
		return min(volume, f.plant.Envelope.SideVolume)
	}
	return volume
}

// moveWithinFlowLimits steps the model, and names a flow limit that may be broken at any moment of the step.
func (f *forecaster) moveWithinFlowLimits(m *plant.Model, speeds []float64, regime Regime, margin float64) string {
	for i := range m.Movers {
		f.slow[i], f.flow[i] = m.Movers[i].Speed, m.Movers[i].Flow
	}
	m.Move(speeds)
	for i := range m.Movers {
		f.slow[i], f.fast[i] = min(f.slow[i], m.Movers[i].Speed), max(f.slow[i], m.Movers[i].Speed)
	}
	for i := range m.Movers {
		if !f.plant.Movers[i].Paced {
			continue
		}
		// The flow is drawn highest with this mover fast and those that hinder it slow, and lowest the other way round.
		f.slow[i], f.fast[i] = f.fast[i], f.slow[i]
		most, least := f.plant.SteadyFlow(i, f.slow), f.plant.SteadyFlow(i, f.fast)
		f.slow[i], f.fast[i] = f.fast[i], f.slow[i]

		safe := f.plant.SafeDemand(i).Inset(margin * flowMargin * f.plant.Movers[i].Limits.High)
		if f.flow[i]+(most-f.flow[i])*f.approach[i] > safe.High {
			return f.flowNames[i][1]
		}
		if regime == Running && f.flow[i]+(least-f.flow[i])*f.approach[i] < safe.Low {
			return f.flowNames[i][0]
		}
	}
	return ""
}
