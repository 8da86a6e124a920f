package ekf_test

import (
	"fmt"
	"log"
	"math"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

func Example() {
	d, err := plant.Load("../../examples/cip/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	p := d.Circuits[0]
	truth, series := model.New(p, plant.Period), ekf.NewSeries(p, math.Inf(1))
	truth.Movers[0].Gain = 0.9 // a weak pump, which the filter is not told of
	for range 120 {
		step, err := series.Append()
		if err != nil {
			log.Fatal(err)
		}
		step.Levels[0] = truth.Stores[0].Level
		for i, m := range truth.Movers {
			step.Powers[i] = p.Movers[i].PowerAt(m.Speed, m.Flow)
		}
		copy(step.Commands, p.SetpointSpeeds())
		truth.Step(step.Commands)
	}
	fmt.Printf("%.1f L/s, and truly %.1f\n", ekf.Smooth(series).Flows[0][100].Value, truth.Movers[0].Flow)
	// Output:
	// 1.9 L/s, and truly 1.9
}
