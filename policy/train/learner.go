package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/flyball-control/flyball/policy/nn"
	"github.com/flyball-control/flyball/policy/qnet"
)

// learner holds each agent's dueling network, whose first output is the state's value and the rest the actions' advantages.
type learner struct {
	rng            *rand.Rand
	online, target []*nn.Net
	adam           []*nn.Adam
	before, after  []*nn.Batch
}

func newLearner(design *qnet.Frozen, rng *rand.Rand) *learner {
	l := &learner{rng: rng}
	for _, agent := range design.Agents {
		online := nn.New(len(agent.Inputs), hiddenUnits, hiddenUnits, 1+len(agent.Increments))
		online.Randomize(rng)
		target := nn.New(online.Sizes()...)
		target.Follow(online, 1)
		l.online, l.target = append(l.online, online), append(l.target, target)
		l.adam = append(l.adam, nn.NewAdam(online, batchSize))
		l.before, l.after = append(l.before, online.NewBatch(batchSize)), append(l.after, online.NewBatch(batchSize))
	}
	return l
}

// qValue joins a dueling head. It is linear, so it serves for weights as well as for outputs.
func qValue(head []float32, choice int) float32 {
	var sum float32
	for _, advantage := range head[1:] {
		sum += advantage
	}
	return head[0] + head[1+choice] - sum/float32(len(head)-1)
}

// learn takes one gradient step on a random batch.
func (l *learner) learn(memory *replay, rate float64) {
	if memory.size() == 0 {
		return
	}
	var slots, next [batchSize]int
	var miss [batchSize]float32 // the summed Q-value less its target
	for row := range slots {
		slots[row] = l.rng.IntN(memory.size())
		miss[row] = -memory.rewards[slots[row]]
	}
	later := float32(math.Pow(discount, returnSteps))
	for a, online := range l.online {
		before, after := l.before[a], l.after[a]
		for row, slot := range slots {
			copy(before.Input(row), memory.inputs(memory.before, slot, a))
			copy(after.Input(row), memory.inputs(memory.after, slot, a))
		}
		// One network picks the next action and the other prices it, or noise would be taken for value.
		online.Forward(after)
		for row := range next {
			next[row] = max(0, qnet.Best(after.Output(row)[1:]))
		}
		l.target[a].Forward(after)
		online.Forward(before)
		for row, slot := range slots {
			miss[row] += qValue(before.Output(row), int(memory.choices[slot*memory.agents+a])) - later*qValue(after.Output(row), next[row])
		}
	}
	for a, adam := range l.adam {
		for row, slot := range slots {
			slope := max(-1, min(1, miss[row])) / batchSize // Huber loss
			head := adam.Errors.Output(row)
			head[0] = slope
			for k := range head[1:] {
				head[1+k] = -slope / float32(len(head)-1)
			}
			head[1+memory.choices[slot*memory.agents+a]] += slope
		}
		adam.Step(l.before[a], rate)
		l.target[a].Follow(l.online[a], targetShare)
	}
}

// freeze copies the networks into a policy, folding each dueling head into a plain last layer.
func (l *learner) freeze(design *qnet.Frozen, training qnet.Training) *qnet.Frozen {
	frozen := *design
	frozen.Training, frozen.Agents = training, slices.Clone(design.Agents)
	for a, online := range l.online {
		sizes := slices.Clone(online.Sizes())
		last := len(sizes) - 2
		sizes[last+1]--
		net := nn.New(sizes...)
		for layer := range last + 1 {
			for input := range sizes[layer] + 1 {
				from, to := online.Row(layer, input), net.Row(layer, input)
				if copy(to, from); layer == last {
					for choice := range to {
						to[choice] = qValue(from, choice)
					}
				}
			}
		}
		frozen.Agents[a].Network = qnet.Network{Net: net}
	}
	return &frozen
}
