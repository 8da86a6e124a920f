package bench_test

import (
	"fmt"
	"math"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/bench"
	"github.com/flyball-control/flyball/sim/fault"
)

func Example() {
	s := rehearsal.Must(site.Load("../../examples/cip/site.toml", nil))
	var now, level float64
	b := bench.New(s, bench.Options{Clock: func() float64 { return now }, Each: func(truth *sim.Truth, _ float64) { level = truth.Levels[0] }})
	b.Inject(bench.Fault{Kind: fault.SideFlow, Target: "tank", Size: -0.2, Seconds: 100})
	now = 200 // with Listen, a controller's requests would bring the plant up to the clock
	fmt.Println(b.Idle(), math.Round(level))
	// Output:
	// true 130
}
