package train

import "github.com/flyball-control/flyball/policy/qnet"

const replayCapacity = 400_000

// moment is what the agents saw and chose in one scan, and what that second cost.
type moment struct {
	inputs  []float32 // agent after agent
	choices []int
	cost    float64
}

// replay is a ring of transitions, each from one moment to the one returnSteps later.
type replay struct {
	agents, width int
	before, after []float32
	choices       []uint8
	rewards       []float32
	count         int // ever added
}

func newReplay(design *qnet.Frozen) *replay {
	agents, width := len(design.Agents), len(design.Agents)*len(design.Agents[0].Inputs)
	return &replay{
		agents: agents, width: width,
		before: make([]float32, replayCapacity*width), after: make([]float32, replayCapacity*width),
		choices: make([]uint8, replayCapacity*agents), rewards: make([]float32, replayCapacity),
	}
}

func (r *replay) size() int { return min(r.count, replayCapacity) }

// add stores the transition from the first of returnSteps+1 consecutive moments to the last.
func (r *replay) add(moments []moment) {
	slot := r.count % replayCapacity
	r.count++
	copy(r.before[slot*r.width:], moments[0].inputs)
	copy(r.after[slot*r.width:], moments[returnSteps].inputs)
	for a, choice := range moments[0].choices {
		r.choices[slot*r.agents+a] = uint8(choice)
	}
	reward := 0.0
	for k := returnSteps - 1; k >= 0; k-- {
		reward = discount*reward - moments[k].cost
	}
	// Scaled so that a value is a mean cost a second, which is of the order of one.
	r.rewards[slot] = float32(reward * (1 - discount))
}

// inputs returns one agent's part of a slot of before or after.
func (r *replay) inputs(from []float32, slot, agent int) []float32 {
	each := r.width / r.agents
	return from[slot*r.width+agent*each:][:each]
}
