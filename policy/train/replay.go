package train

import (
	"math/rand/v2"

	"github.com/flyball-control/flyball/policy/qnet"
)

const (
	// replayBytes bounds the replay's memory, whatever the number of movers.
	replayBytes = 96 << 20

	// A transition's priority is 1, plus up to surprisePriority for the error that it last had,
	// times criticalPriority if it came near a limit. No priority is above the highest.
	surprisePriority = 2
	criticalPriority = 5
	highestPriority  = 10
	// prioritySteps to a priority of 1 let it be kept in a byte, which keeps them all in the cache.
	prioritySteps = 255 / highestPriority
)

// moment is what the agents saw and chose in one scan, and what that second cost.
type moment struct {
	inputs   []float32 // agent after agent
	choices  []int
	cost     float64
	critical bool // a limit was near
}

// transitions is a list of them, each from one moment to the one returnSteps later.
// Each is a row: the inputs before, the inputs after, the choices, the reward, and 1 if it is critical.
type transitions struct {
	agents int
	width  int // the number of inputs of all agents together
	rows   []float32
}

func newTransitions(design *qnet.Frozen) transitions {
	return transitions{agents: len(design.Agents), width: len(design.Agents) * len(design.Agents[0].Inputs)}
}

func (t *transitions) rowSize() int { return 2*t.width + t.agents + 2 }

// add appends the transition from the first of returnSteps+1 consecutive moments to the last.
func (t *transitions) add(moments []moment) {
	t.rows = append(append(t.rows, moments[0].inputs...), moments[returnSteps].inputs...)
	for _, choice := range moments[0].choices {
		t.rows = append(t.rows, float32(choice))
	}
	reward, critical := 0.0, float32(0)
	for k := returnSteps - 1; k >= 0; k-- {
		reward = discount*reward - moments[k].cost
		if moments[k].critical {
			critical = 1
		}
	}
	// Scaled so that a value is a mean cost a second, which is of the order of one.
	t.rows = append(t.rows, float32(reward*(1-discount)), critical)
}

func (t *transitions) row(slot int) []float32 { return t.rows[slot*t.rowSize():][:t.rowSize()] }

// inputs returns one agent's inputs in a row, before the transition or after it.
func (t *transitions) inputs(row []float32, agent int) (before, after []float32) {
	each := t.width / t.agents
	return row[agent*each:][:each], row[t.width+agent*each:][:each]
}

func (t *transitions) choice(row []float32, agent int) int { return int(row[2*t.width+agent]) }

func reward(row []float32) float32 { return row[len(row)-2] }

// emphasis is the part of a priority that is meant to sway what is learnt.
// The rest only saves time, and is corrected for.
func emphasis(row []float32) float32 { return 1 + (criticalPriority-1)*row[len(row)-1] }

// replay is a ring of transitions with their priorities.
type replay struct {
	transitions
	priorities []uint8
	count      int // added since it was cleared
}

func newReplay(design *qnet.Frozen) *replay {
	r := &replay{transitions: newTransitions(design)}
	r.priorities = make([]uint8, replayBytes/4/r.rowSize())
	r.rows = make([]float32, len(r.priorities)*r.rowSize())
	return r
}

func (r *replay) size() int { return min(r.count, len(r.priorities)) }

func (r *replay) clear() { r.count = 0 }

// take moves transitions into the ring. Each is taken to be surprising until it has been learnt from.
func (r *replay) take(from *transitions) {
	for k := range len(from.rows) / from.rowSize() {
		slot := r.count % len(r.priorities)
		r.count++
		copy(r.row(slot), from.row(k))
		r.prioritise(slot, 1)
	}
	from.rows = from.rows[:0]
}

// prioritise notes how surprising a transition was, from 0 to 1.
func (r *replay) prioritise(slot int, surprise float32) {
	priority := min(emphasis(r.row(slot))*(1+surprisePriority*surprise), highestPriority)
	r.priorities[slot] = uint8(prioritySteps * priority)
}

// draw picks a slot with a chance in proportion to its priority.
// Priorities are bounded, so rejection does that in a few tries.
func (r *replay) draw(rng *rand.Rand) int {
	size := uint64(r.size())
	for {
		bits := rng.Uint64()
		slot := int(bits >> 32 * size >> 32) // the high half picks the slot, and the low byte accepts it
		if uint8(bits) < r.priorities[slot] {
			return slot
		}
	}
}

// weight undoes the part of a slot's priority that is not emphasis.
func (r *replay) weight(slot int, row []float32) float32 {
	return prioritySteps * emphasis(row) / float32(r.priorities[slot])
}
