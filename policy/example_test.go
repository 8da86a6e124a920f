package policy_test

import (
	"fmt"

	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/policy"
)

// proportional holds the first mover steady, and has the second follow the level.
type proportional struct{}

func (proportional) Propose(o *policy.Observation, speeds []float64) {
	level := o.Levels[0]
	if level.Good {
		speeds[0], speeds[1] = 0.8, 0.6+0.01*(level.Value-150)
	}
}

func Example() {
	var p policy.Policy = proportional{}
	speeds := make([]float64, 2)
	p.Propose(&policy.Observation{First: true, Levels: []estimate.Reading{{Value: 160, Good: true}}}, speeds)
	fmt.Printf("%.2f\n", speeds)
	// Output:
	// [0.80 0.70]
}
