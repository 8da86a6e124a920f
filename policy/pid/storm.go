package pid

import (
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// stormReturn is a free mover that returns what has run over to the store that it came from.
// While that store is high, it would only send the same water round.
type stormReturn struct {
	plant *plant.Plant
	mover int
	held  bool
}

func newStormReturns(p *plant.Plant) (returns []*stormReturn) {
	for i := range p.Movers {
		m := &p.Movers[i]
		if !m.Paced && m.To != plant.Outside && m.From != plant.Outside && p.Stores[m.To].SpillsInto() == m.From {
			returns = append(returns, &stormReturn{plant: p, mover: i})
		}
	}
	return returns
}

// holdBack stops the mover from when the store nears its brim until it is back in its ideal band.
func (r *stormReturn) holdBack(o *policy.Observation, speeds []float64) {
	const near = 0.1 // of the way from the brim to the setpoint
	to := r.plant.Movers[r.mover].To
	store, level := &r.plant.Stores[to], o.Estimate.Stores[to].Level
	way := store.Capacity - store.Setpoint
	resume := min(store.Ideal.High, store.Capacity-way/2)
	r.held = level > store.Capacity-near*way || r.held && !o.First && level > resume
	if r.held {
		speeds[r.mover] = o.Model.Nearest(r.mover, o.Speeds(r.mover).Low)
	}
}
