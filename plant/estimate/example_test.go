package estimate_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
)

// A well rises by 3 mm a second with its pumps off, which shows an inflow that nothing measures.
func Example() {

	description, err := plant.Load("../../examples/well/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	p := description.Circuits[0]
	e, off := estimate.New(p, estimate.WithPower), []float64{0, 0}
	for second := range 300 {
		e.Step(off)
		level := p.Stores[0].Gauge.In(2.2 + 0.003*float64(second))
		e.Correct(&estimate.Readings{Levels: []estimate.Reading{{Value: level, Good: true}}})
	}
	fmt.Println(p.Units.Flow.Format(e.Inflow(0)))
	// Output: 37.71 L/s
}
