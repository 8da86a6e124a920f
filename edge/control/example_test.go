package control_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
)

func Example() {
	s, err := site.Load("../../examples/cip/site.toml", nil)
	if err != nil {
		log.Fatal(err)
	}
	c := control.New(s.Control)
	scan := audit.Scan{Elapsed: 1, Inputs: make([]fieldbus.Sample, len(s.Inputs))} // nothing could be read
	if o := c.Sense(&scan); o != nil {
		control.Ask(s.NewPolicy(), o, &scan)
	}
	c.Decide(&scan)
	fmt.Println(scan.State, scan.Output, c.Obstacles(&scan)[0])
	// Output:
	// stopped [0 0] estop_released is unread
}
