package cultural

import (
	"math"
	"math/rand/v2"
)

const (
	acceptedShare = 0.2
	moment        = 0.9  // μ: in generation t, a limit moves towards the accepted ones' with the weight μ/t
	doubt         = 0.25 // the share of draws that ignore the beliefs, so that a wrong one can be unlearned
)

// Beliefs is the belief space.
type Beliefs struct {
	Format    int                              `json:"format"`
	Kinds     map[string]map[Mechanism]*Belief `json:"kinds"`
	Exemplars map[string]Method                `json:"exemplars"` // by step
}

// Belief is what is known of one mechanism in one kind of step.
type Belief struct {
	Served float64       `json:"served"`          // situational: how often it was among the best, of late
	Ranges [3][2]float64 `json:"ranges,omitzero"` // normative: an auction's good floors, steps and rounds
}

// NewBeliefs returns an empty belief space.
func NewBeliefs() *Beliefs {
	return &Beliefs{Format, map[string]map[Mechanism]*Belief{}, map[string]Method{}}
}

// exemplar returns a step's, unless it lies outside the scenario's ranges.
func (b *Beliefs) exemplar(s *Scenario, step string) Method {
	if b == nil {
		return Method{}
	}
	m := b.Exemplars[step]
	for k, value := range m.parameters() {
		if m.Mechanism.auction() && (*value < s.Ranges[k][0] || *value > s.Ranges[k][1]) {
			return Method{}
		}
	}
	return m
}

// accept learns from the best methods of one kind of step in generation t, which counts from 1.
func (b *Beliefs) accept(s *Scenario, kind string, best []Method, t int) {
	if b.Kinds[kind] == nil {
		b.Kinds[kind] = map[Mechanism]*Belief{}
	}
	for _, mechanism := range Mechanisms {
		belief := b.Kinds[kind][mechanism]
		if belief == nil {
			belief = new(Belief)
			b.Kinds[kind][mechanism] = belief
		}
		served, seen := 0, [3][2]float64{{math.Inf(1)}, {math.Inf(1)}, {math.Inf(1)}}
		for _, m := range best {
			if m.Mechanism == mechanism {
				served++
				for k, value := range m.parameters() {
					seen[k] = [2]float64{min(seen[k][0], float64(*value)), max(seen[k][1], float64(*value))}
				}
			}
		}
		belief.Served = belief.Served/2 + float64(served)
		if served == 0 || !mechanism.auction() {
			continue
		}
		for k := range seen {
			if belief.Ranges[k] == [2]float64{} {
				belief.Ranges[k] = [2]float64{float64(s.Ranges[k][0]), float64(s.Ranges[k][1])}
			}
			for end, limit := range belief.Ranges[k] {
				belief.Ranges[k][end] += moment / float64(t) * (seen[k][end] - limit)
			}
		}
	}
}

// mechanism draws one, in proportion to how it has served. With nil beliefs all are alike.
func (b *Beliefs) mechanism(kind string, rng *rand.Rand) Mechanism {
	if b != nil && rng.Float64() >= doubt {
		total := 0.0
		for _, mechanism := range Mechanisms {
			total += b.of(kind, mechanism).Served
		}
		wheel := total * rng.Float64()
		for _, mechanism := range Mechanisms {
			wheel -= b.of(kind, mechanism).Served
			if wheel < 0 {
				return mechanism
			}
		}
	}
	return Mechanisms[rng.IntN(len(Mechanisms))]
}

// parameter draws one of an auction's, from its good range if there is one.
func (b *Beliefs) parameter(s *Scenario, kind string, mechanism Mechanism, k int, rng *rand.Rand) int {
	low, high := float64(s.Ranges[k][0]), float64(s.Ranges[k][1])
	good := b.of(kind, mechanism).Ranges[k]
	if good != [2]float64{} && rng.Float64() >= doubt {
		from, to := max(low, math.Floor(good[0])), min(high, math.Ceil(good[1]))
		if from <= to {
			low, high = from, to
		}
	}
	return int(low) + rng.IntN(int(high-low)+1)
}

func (b *Beliefs) of(kind string, mechanism Mechanism) Belief {
	if b == nil || b.Kinds[kind][mechanism] == nil {
		return Belief{}
	}
	return *b.Kinds[kind][mechanism]
}
