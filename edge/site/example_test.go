package site_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/edge/site"
)

func Example() {
	s, err := site.Load("../../examples/cip/site.toml", []string{"circuit=uht"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Name, s.Control.Plant.Circuit, s.Allows(s.Control.Mode))
	// Output:
	// cip-1 uht <nil>
}
