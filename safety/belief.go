package safety

import "github.com/flyball-control/flyball/plant"

// Belief is what is certain about a plant that stays inside its envelope.
type Belief struct {
	// Model follows the commands. Whatever the gains have done, each true flow is
	// within the envelope's fraction of the model's, since a lag only averages.
	Model *plant.Model `json:"model"`
	// Levels holds the true level of each store. It widens with time and narrows with each reading.
	Levels []plant.Band `json:"levels"`
}

// NewBelief returns the belief about a plant at rest whose levels are unknown.
func NewBelief(p *plant.Plant) *Belief {
	b := &Belief{Model: plant.NewModel(p, plant.Period), Levels: make([]plant.Band, len(p.Stores))}
	for s := range p.Stores {
		b.Forget(s)
	}
	return b
}

// Reroute changes to another circuit of the same plant, which must be at rest. What is known of the levels is kept.
func (b *Belief) Reroute(p *plant.Plant) { b.Model = plant.NewModel(p, plant.Period) }

// Advance accounts for one period under the given speed commands.
func (b *Belief) Advance(commands []float64) {
	p := b.Model.Plant()
	b.Model.Move(commands)
	for s := range b.Levels {
		in, out := b.Model.Exchange(s)
		doubt := p.Envelope.Gain*(in+out) + p.Envelope.SideFlow*plant.Period
		possible := plant.Band{High: p.Stores[s].Capacity}
		b.Levels[s] = plant.Band{
			Low:  possible.Clamp(b.Levels[s].Low + in - out - doubt),
			High: possible.Clamp(b.Levels[s].High + in - out + doubt),
		}
	}
}

// Observe narrows a store's interval with a reading. It reports false, and
// changes nothing, if no plant in the envelope could have given that reading.
func (b *Belief) Observe(store int, level float64) bool {
	slack := b.Model.Plant().Envelope.LevelError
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
