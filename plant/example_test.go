package plant_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/plant"
)

// A second pump on the same main adds less than the first.
func Example() {
	d, err := plant.Load("../examples/well/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	p := d.Circuits[0]
	fmt.Println(p.Units.Flow.Format(p.SteadyFlow(0, []float64{1, 0})))
	fmt.Println(p.Units.Flow.Format(2 * p.SteadyFlow(0, []float64{1, 1})))
	// Output:
	// 56.88 L/s
	// 81.48 L/s
}
