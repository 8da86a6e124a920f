package train

import (
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/qnet"
)

// Weights of the cost, for flows in qnet.FlowUnit, against a level error of one qnet.LevelUnit.
// Charging for each move keeps the policy from buying precision with wear.
const (
	flowErrorWeight = 9
	pacedMoveWeight = 13
	freeMoveWeight  = 8.5
)

// play steps a run and returns the cost of that second, on the plant's true values.
func play(run Run, proposal []float64) (cost float64, inCharge bool) {
	truth := run.Truth()
	p := truth.Plant()
	for i := range p.Movers {
		m := &p.Movers[i]
		weight := freeMoveWeight
		if m.Paced {
			weight = pacedMoveWeight
		}
		move := p.SteadyFlow(i, proposal) - p.SteadyFlow(i, run.Observation().Commands)
		cost += weight * math.Abs(move) / qnet.FlowUnit(p, qnet.StoreOf(m))
	}
	inCharge = run.Step(proposal)
	return cost + stateCost(truth), inCharge
}

func stateCost(truth *plant.Model) float64 {
	p, cost := truth.Plant(), 0.0
	for s := range p.Stores {
		// Quadratic near the setpoint and linear far from it, so that rare large errors do not drown the rest.
		cost += math.Hypot(1, (truth.Stores[s].Level-p.Stores[s].Setpoint)/qnet.LevelUnit(p, s)) - 1
	}
	for i := range p.Movers {
		if m := &p.Movers[i]; m.Paced {
			off := (truth.Movers[i].Flow - m.Setpoint) / qnet.FlowUnit(p, qnet.StoreOf(m))
			cost += flowErrorWeight * off * off
		}
	}
	return cost
}
