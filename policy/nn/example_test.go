package nn_test

import (
	"fmt"

	"github.com/flyball-control/flyball/policy/nn"
)

func Example() {
	net := nn.New(2, 1)
	net.Row(0, 0)[0], net.Row(0, 1)[0], net.Row(0, 2)[0] = 3, -1, 0.5 // two weights, and the bias
	batch := net.NewBatch(1)
	copy(batch.Input(0), []float32{2, 4})
	net.Forward(batch)
	fmt.Println(batch.Output(0))
	// Output:
	// [2.5]
}
