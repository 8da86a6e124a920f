package demo_test

import (
	"fmt"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/sim/demo"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	s := rehearsal.Must(site.Load(rehearsal.Must(demo.Prepare("cip", dir, "uht")), nil)) // Run would take it through a wash and its audit, in 20 s
	fmt.Println(s.Control.Plant.Circuit, s.Simulated)
	// Output:
	// uht true
}
