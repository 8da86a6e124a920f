package replay_test

import (
	"fmt"

	"github.com/flyball-control/flyball/audit/replay"
	"github.com/flyball-control/flyball/edge/decider"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	log, remove := rehearsal.Wash()
	defer remove()
	var total replay.Total
	for stretch, err := range (replay.Replayer{Open: decider.Opener(nil)}).Stretches(log.Records("cip-1")) {
		rehearsal.Check(err)
		total.Add(stretch)
	}
	fmt.Println(total.Runs, total.Agreed > 300, total.OK())
	// Output:
	// 1 true true
}
