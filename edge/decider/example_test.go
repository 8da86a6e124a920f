package decider_test

import (
	"fmt"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/decider"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	log, remove := rehearsal.Wash()
	defer remove()
	for record, err := range log.Records("cip-1") {
		rehearsal.Check(err)
		if record.Snapshot != nil && record.Snapshot.Run != "" {
			// What would it have done at the start of the run, had it been able to read nothing?
			again := rehearsal.Must(decider.Opener(nil)(record.Snapshot))
			scan := audit.Scan{Elapsed: 1, Inputs: make([]fieldbus.Sample, len(record.Snapshot.Inputs))}
			again.Decide(&scan)
			fmt.Println(scan.State, scan.Output)
		}
	}
	// Output:
	// stopped [0 0]
}
