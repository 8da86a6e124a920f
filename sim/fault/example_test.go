package fault_test

import (
	"fmt"

	"github.com/flyball-control/flyball/sim/fault"
)

func Example() {
	for _, kind := range []fault.Kind{fault.Break, fault.Wear} {
		fmt.Println(kind, kind.Sized(), fault.Texts[kind])
	}
	// Output:
	// break false an input's wire breaks
	// wear true a pump loses a share of its flow
}
