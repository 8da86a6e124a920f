package accept_test

import (
	"fmt"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/sim/accept"
)

func Example() {
	s := rehearsal.Must(site.Load("../../examples/cip/site.toml", nil))
	test := rehearsal.Must(accept.Load("../../examples/cip/acceptance.toml", s)).Tests[0] // Run would try it on flyballd
	fmt.Println(test.Action())
	fmt.Println(test.Expected())
	// Output:
	// While running: force estop_released, size 0, for 3 s
	// tripped, cause "interlock estop_released", outputs safe, within 2 s
}
