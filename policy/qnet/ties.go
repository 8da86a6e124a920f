package qnet

import "math"

const (
	// tieShare is the gap between two Q-values, as a share of their size, below which CPUs may order them differently.
	// Sums of float32 with and without fused multiplication differ by about a hundredth of it.
	tieShare = 1e-4
	// mostTies bounds the work for networks whose outputs are all the same.
	mostTies = 1024
)

// Ties implements policy.Tied.
func (p *Policy) Ties(yield func(speeds []float64) bool) {
	e := p.encoder
	choices, speeds, left := make([]int, len(p.choices)), make([]float64, len(e.commands)), mostTies
	var try func(agent int) bool
	try = func(agent int) bool {
		if agent == len(choices) {
			e.estimator.Plant().SteadyFlows(e.demands, e.commands)
			e.Act(choices, speeds)
			left--
			return yield(speeds) && left > 0
		}
		values := p.batches[agent].Output(0)
		best := float64(values[p.choices[agent]])
		for k, value := range values {
			choices[agent] = k
			if best-float64(value) <= tieShare*max(math.Abs(best), 1) && !try(agent+1) {
				return false
			}
		}
		return true
	}
	try(0)
}
