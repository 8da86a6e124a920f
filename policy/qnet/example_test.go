package qnet_test

import (
	"fmt"
	"log"
	"os"

	"github.com/flyball-control/flyball/policy/qnet"
)

func Example() {
	text, err := os.ReadFile("../../examples/cip/policy.json")
	if err != nil {
		log.Fatal(err)
	}
	frozen, err := qnet.Parse(text)
	if err != nil {
		log.Fatal(err)
	}
	for _, agent := range frozen.Agents {
		fmt.Println(agent.Mover, agent.Actions())
	}
	// Output:
	// supply 5
	// return 5
}
