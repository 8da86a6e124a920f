package evolve_test

import (
	"context"
	"fmt"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/policy/train/evolve"
	"github.com/flyball-control/flyball/sim/training"
)

func Example() {
	s := rehearsal.Must(site.Load("../../../examples/tanks/site.toml", nil))
	options := evolve.Options{Learner: evolve.BestResponse, Seed: 1}
	result := rehearsal.Must(evolve.Train(context.Background(), training.Grids(s.Control, s.Plants()), options))
	for _, agent := range result.Policy.Agents {
		fmt.Println(agent.Mover)
	}
	// Output:
	// well
	// transfer
	// lift
}
