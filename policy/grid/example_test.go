package grid_test

import (
	"fmt"

	"github.com/flyball-control/flyball/policy/grid"
)

func Example() {
	g := grid.Grid{Softness: 1e-6, Points: []grid.Point{
		{State: grid.State{From: 0.5, To: 0}, Action: 1}, // flat out into an empty store
		{State: grid.State{From: 0.5, To: 1}, Action: 0},
	}}
	for _, to := range []float64{0, 0.25, 0.5} {
		fmt.Printf("%.1f\n", g.Action(grid.State{From: 0.5, To: to}))
	}
	// Output:
	// 1.0
	// 0.9
	// 0.5
}
