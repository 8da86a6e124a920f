package identify_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/identify"
	"github.com/flyball-control/flyball/plant/model"
)

func Example() {
	described := rehearsal.Must(plant.Load("../../examples/cip/plant.toml")).Circuits[0]
	truth, trend := model.New(described, plant.Period), identify.NewTrend(described)
	truth.Movers[0].Gain = 0.9
	rng, speeds := rand.New(rand.NewPCG(1, 1)), []float64{0, 0}
	for second := range 840 {
		level := truth.Stores[0].Level
		mover := second / 15 % 2
		if second%15 == 0 { // a step of each in turn, which keeps the level near 150 L
			speeds[mover] = min(1, max(0, 0.5+0.3*rng.Float64()+0.005*(150-level)*described.Movers[mover].Sign(0)))
		}
		var powers []float64
		for i, m := range truth.Movers {
			powers = append(powers, described.Movers[i].PowerAt(m.Speed, m.Flow)+0.002*rng.NormFloat64())
		}
		trend.Append([]float64{level + 0.1*rng.NormFloat64()}, powers, speeds)
		truth.Step(speeds)
	}
	e := rehearsal.Must(identify.Fit(described, trend)).Estimates[0]
	fmt.Printf("the %s of %s is %.1f of what was described\n", e.Name, e.Mover, e.Value/e.Was)
	// Output:
	// the gain of supply is 0.9 of what was described
}
