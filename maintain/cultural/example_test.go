package cultural_test

import (
	"fmt"

	"github.com/flyball-control/flyball/maintain/cultural"
)

func Example() {
	dutch := cultural.Method{Mechanism: cultural.Dutch, Floor: 10, Step: 5, Rounds: 3}
	winner, messages := dutch.Predict(cultural.Case{18, 12, 30})
	fmt.Printf("agent %d, after %+v\n", winner, messages)
	// Output:
	// agent 1, after {Calls:7 Bids:2 Results:3}
}
