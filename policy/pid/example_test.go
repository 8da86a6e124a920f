package pid_test

import (
	"fmt"
	"log"
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/pid"
)

func Example() {
	d, err := plant.Load("../../examples/cip/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	p := d.Circuits[0]
	m, speeds := model.New(p, plant.Period), make([]float64, 2)
	m.Fill(0, 120)
	c := pid.New(p)
	for scan := range 600 {
		levels := []estimate.Reading{{Value: m.Stores[0].Level, Good: true}}
		c.Propose(&policy.Observation{First: scan == 0, Elapsed: 1, Commands: speeds, Levels: levels, Model: m}, speeds)
		m.Step(speeds)
	}
	fmt.Println(math.Abs(m.Stores[0].Level-150) < 2)
	// Output:
	// true
}
