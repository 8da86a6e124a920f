package safety_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

func Example() {
	d, err := plant.Load("../examples/cip/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	p := d.Circuits[0]
	belief := safety.NewBelief(p)
	belief.Observe(0, 150)
	projector, commands := safety.NewProjector(belief), []float64{0, 0}
	for { // with no further reading, a proposal to fill the tank passes only for so long
		projection := projector.Project([]float64{0.9, 0}, safety.Starting)
		if projection.Constraint != "" {
			fmt.Println(projection.Constraint)
			break
		}
		commands[0] = projection.Outputs.Speed(0)
		belief.Step(commands)
	}
	// Output:
	// tank high
}
