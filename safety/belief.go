package safety

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// How far in time the real plant may be from the model, in seconds. The model has each command take effect at the instant
// of its scan and moves in whole periods; a write takes some time, and a PLC times a pulse by its own cycle.
const (
	writeJitter = plant.Period / 10
	timerJitter = plant.Period / 4
)

// Belief is what is certain about a plant that stays inside its envelope.
type Belief struct {
	// Model follows the commands. Whatever the gains have done, each true flow is
	// within the envelope's fraction of the model's, since a lag only averages.
	Model *plant.Model `json:"model"`
	// Levels holds the true level of each store, but for its jitter. It widens with time and narrows with each reading.
	Levels []plant.Band `json:"levels"`
	// Strays is empty, or bounds for each mover what it may still be moving from before the model began.
	Strays []Stray `json:"strays,omitempty"`

	least  []float64 // by mover: the share of its modelled volume that it is sure to move
	jitter []float64 // by store: the volume that passes within the jitter of its movers
}

// NewBelief returns the belief about a plant at rest whose levels are unknown.
func NewBelief(p *plant.Plant) *Belief {
	b := &Belief{Levels: make([]plant.Band, len(p.Stores)), least: make([]float64, len(p.Movers)), jitter: make([]float64, len(p.Stores))}
	b.Reroute(p)
	for s := range p.Stores {
		b.Forget(s)
	}
	return b
}

// Reroute changes to another circuit of the same plant, which must be at rest. What is known of the levels is kept.
func (b *Belief) Reroute(p *plant.Plant) {
	before := b.Model
	b.Model = plant.NewModel(p, plant.Period)
	clear(b.jitter)
	for i := range p.Movers {
		if b.least[i] = leastShare(p, i); before != nil {
			b.Model.Movers[i].Held = before.Movers[i].Held
		}
		m, seconds := &p.Movers[i], writeJitter
		if m.Kind == plant.Timed {
			seconds = timerJitter
		}
		for s := range b.jitter {
			b.jitter[s] += math.Abs(m.Sign(s)) * m.MostFlow(p.Envelope.Gain) * seconds
		}
	}
}

// Retarget changes to other setpoints and limits on the same circuit, which may be in motion.
func (b *Belief) Retarget(p *plant.Plant) {
	before := b.Model
	b.Reroute(p)
	b.Model.CopyFrom(before)
}

// leastShare is 0 for a timed mover, because one lost write loses a whole pulse.
func leastShare(p *plant.Plant, mover int) float64 {
	if p.Movers[mover].Kind == plant.Timed {
		return 0
	}
	return 1 - p.Envelope.Gain
}

// Advance accounts for one period under the given speed commands.
func (b *Belief) Advance(commands []float64) {
	p := b.Model.Plant()
	b.Model.Move(commands)

	var in, out [plant.MaxStores]plant.Band
	for i := range p.Movers {
		m, state := &p.Movers[i], &b.Model.Movers[i]
		var strayLeft, strayArrived float64
		if b.Strays != nil {
			strayLeft, strayArrived = b.Strays[i].advance()
		}
		if m.From != plant.Outside {
			out[m.From].Low += state.Left * b.least[i]
			out[m.From].High += state.Left*(1+p.Envelope.Gain) + strayLeft
		}
		if m.To != plant.Outside {
			if in[m.To].High += state.Arrived*(1+p.Envelope.Gain) + strayArrived; !p.MayStarve(i) {
				in[m.To].Low += state.Arrived * b.least[i]
			}
		}
	}
	b.dropSpentStrays()

	side := p.Envelope.SideFlow * plant.Period
	for s := range b.Levels {
		store, level := &p.Stores[s], &b.Levels[s]
		possible, demand := plant.Band{High: store.Capacity}, store.Demand.Range
		// What arrives may stay even where more was asked for than the store had.
		level.High = possible.Clamp(max(level.High-out[s].Low-demand.Low*plant.Period, 0) + in[s].High + side)
		level.Low = possible.Clamp(level.Low + in[s].Low - out[s].High - demand.High*plant.Period - side)
		if store.Source() {
			b.Forget(s)
		}
	}
}

// Observe narrows a store's interval with a reading. It reports false, and
// changes nothing, if no plant in the envelope could have given that reading.
func (b *Belief) Observe(store int, level float64) bool {
	slack := b.Model.Plant().Envelope.LevelError + b.jitter[store]
	both := plant.Band{Low: max(b.Levels[store].Low, level-slack), High: min(b.Levels[store].High, level+slack)}
	if !(both.Low <= both.High) {
		return false
	}
	b.Levels[store] = both
	return true
}

// Forget gives up what is known of a store's level.
func (b *Belief) Forget(store int) {
	b.Levels[store] = plant.Band{High: b.Model.Plant().Stores[store].Capacity}
}

// Drive returns the bands in which a mover's true speed and flow lie.
func (b *Belief) Drive(mover int) (speed, flow plant.Band) {
	p, state := b.Model.Plant(), &b.Model.Movers[mover]
	speed = plant.Band{Low: state.Speed, High: state.Speed}
	if flow.High = state.Flow * (1 + p.Envelope.Gain); !p.MayStarve(mover) {
		flow.Low = state.Flow * b.least[mover]
	}
	if b.Strays != nil {
		stray := &b.Strays[mover]
		if flow.High += stray.flow(); stray.Near >= 0 {
			speed.High = 1
		}
	}
	return speed, plant.Band{Low: flow.Low, High: math.Min(flow.High, p.Movers[mover].Gain*(1+p.Envelope.Gain))}
}
