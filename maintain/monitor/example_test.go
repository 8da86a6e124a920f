package monitor_test

import (
	"fmt"

	"github.com/flyball-control/flyball/maintain/monitor"
)

func Example() {
	belief := monitor.Belief{0.3, 0.7} // healthy, worn
	fmt.Println(belief.Class(), belief.Certainty(), belief.Certain())
	// Output:
	// 1 0.7 false
}
