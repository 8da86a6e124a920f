package model_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

func Example() {
	d, err := plant.Load("../../examples/cip/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	m := model.New(d.Circuits[0], plant.Period)
	for range 20 {
		m.Step([]float64{0.8, 0}) // the supply alone
	}
	fmt.Printf("%.0f L, %.1f L/s\n", m.Stores[0].Level, m.Movers[0].Flow)
	// Output:
	// 175 L, 2.0 L/s
}
