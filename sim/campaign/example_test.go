package campaign_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/sim/campaign"
)

func Example() {
	s, err := site.Load("../../examples/cip/site.toml", nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := campaign.Run(context.Background(), s.Control, s.NewPolicy, campaign.Runs{First: 100, Count: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Violations(), result.Summary()["cv_percent"] < 1)
	// Output:
	// 0 true
}
