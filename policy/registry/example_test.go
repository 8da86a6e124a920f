package registry_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/registry"
)

func Example() {
	d, err := plant.Load("../../examples/cip/plant.toml")
	if err != nil {
		log.Fatal(err)
	}
	p := d.Circuits[0]
	r := registry.Registry("../../examples/cip/policy.json")
	active, err := r.Active()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Certified(active, d.Circuits) == nil)
	p.Movers[0].Lag++
	fmt.Println(r.Certified(active, d.Circuits) == nil)
	// Output:
	// true
	// false
}
