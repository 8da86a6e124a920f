package train_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/policy/qnet"
	"github.com/flyball-control/flyball/policy/train"
	"github.com/flyball-control/flyball/sim/training"
)

func Example() {
	s := rehearsal.Must(site.Load("../../examples/cip/site.toml", nil))
	design, env := qnet.Design(s.Control.Plant, true), training.Networks(s.Control, s.Plants())
	enough := errors.New("one epoch is enough here")
	result, err := train.Train(context.Background(), design, env, train.Options{
		Steps: 100, GateRuns: 1, // a policy fit for use takes DefaultSteps and DefaultGateRuns
		Save: func([]byte) error { return enough },
	})
	fmt.Println(result.Curve[0].Stage, "-", err)
	// Output:
	// foundation - one epoch is enough here
}
