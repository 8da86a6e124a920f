package train

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/flyball-control/flyball/policy/nn"
	"github.com/flyball-control/flyball/policy/qnet"
)

// surprising is how many times the usual error a transition must have to get all of the priority for surprise.
const surprising = 4

// learner holds each agent's dueling network, whose first output is the state's value and the rest the actions' advantages.
type learner struct {
	rng            *rand.Rand
	online, target []*nn.Net
	adam           []*nn.Adam
	before, after  []*nn.Batch
	spread         bool // there are cores enough for the agents to have their own, beside the actors'

	// By row of the batch:
	slots  []int
	batch  transitions
	next   [][]int     // by agent: its best action after the transition
	misses [][]float32 // by agent: its Q-value less its discounted one after the transition
	slopes []float32
}

func newLearner(design *qnet.Frozen, rows int, rng *rand.Rand) *learner {
	l := &learner{
		rng: rng, spread: len(design.Agents) > 1 && runtime.GOMAXPROCS(0) > 2,
		slots: make([]int, rows), batch: newTransitions(design), slopes: make([]float32, rows),
	}
	l.batch.rows = make([]float32, rows*l.batch.rowSize())
	for _, agent := range design.Agents {
		online := nn.New(len(agent.Inputs), hiddenUnits, hiddenUnits, 1+agent.Actions())
		online.Randomize(rng)
		target := nn.New(online.Sizes()...)
		copy(target.Parameters(), online.Parameters())
		l.online, l.target, l.adam = append(l.online, online), append(l.target, target), append(l.adam, nn.NewAdam(online, rows))
		l.before, l.after = append(l.before, online.NewBatch(rows)), append(l.after, online.NewBatch(rows))
		l.next, l.misses = append(l.next, make([]int, rows)), append(l.misses, make([]float32, rows))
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

func (l *learner) eachAgent(do func(agent int)) {
	var working sync.WaitGroup
	for a := range l.online {
		if l.spread {
			working.Go(func() { do(a) })
		} else {
			do(a)
		}
	}
	working.Wait()
}

// learn takes one gradient step on a batch from the replay, and returns the mean size of its errors.
func (l *learner) learn(memory *replay, rate float64) (loss float64) {
	if memory.size() == 0 {
		return 0
	}
	for row := range l.slots {
		l.slots[row] = memory.draw(l.rng)
	}
	for row, slot := range l.slots { // apart, so that the waits for memory overlap
		copy(l.batch.row(row), memory.row(slot))
	}
	l.eachAgent(l.appraise)

	var total, usual float32
	misses := l.misses[0]
	for row, slot := range l.slots {
		transition := l.batch.row(row)
		miss := misses[row] - reward(transition)
		for _, other := range l.misses[1:] {
			miss += other[row]
		}
		weight := memory.weight(slot, transition)
		l.slopes[row], misses[row] = weight*max(-huber, min(huber, miss)), max(miss, -miss) // Huber's loss
		total, usual = total+weight, usual+weight*misses[row]
	}
	usual /= total
	for row, slot := range l.slots {
		l.slopes[row] /= total
		memory.prioritise(slot, min(1, misses[row]/(surprising*usual+1e-9)))
	}
	l.eachAgent(func(a int) { l.improve(a, rate) })
	return float64(usual)
}

func (l *learner) appraise(a int) {
	before, after, next := l.before[a], l.after[a], l.next[a]
	for row := range l.slots {
		then, later := l.batch.inputs(l.batch.row(row), a)
		copy(before.Input(row), then)
		copy(after.Input(row), later)
	}
	// One network picks the next action and the other prices it, or noise would be taken for value.
	l.online[a].Forward(after)
	for row := range next {
		next[row] = max(0, qnet.Best(after.Output(row)[1:]))
	}
	l.target[a].Forward(after)
	l.online[a].Forward(before)
	later := float32(math.Pow(discount, returnSteps))
	for row := range l.slots {
		l.misses[a][row] = qValue(before.Output(row), l.batch.choice(l.batch.row(row), a)) - later*qValue(after.Output(row), next[row])
	}
}

func (l *learner) improve(a int, rate float64) {
	for row, slope := range l.slopes {
		head := l.adam[a].Errors.Output(row)
		share := -slope / float32(len(head)-1)
		for k := range head {
			head[k] = share
		}
		head[0] = slope
		head[1+l.batch.choice(l.batch.row(row), a)] += slope
	}
	l.adam[a].Step(l.before[a], rate)
	l.target[a].Follow(l.online[a], targetShare)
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
		frozen.Agents[a].Network = nn.Stored{Net: net}
	}
	return &frozen
}
