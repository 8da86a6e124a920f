package broker_test

import (
	"fmt"
	"strings"

	"github.com/flyball-control/flyball/audit/broker"
	"github.com/flyball-control/flyball/audit/ship"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	hub := rehearsal.Must(broker.Start("127.0.0.1:0", dir))
	defer hub.Close()
	address, err := broker.Addr(ship.Broker{URL: hub.URL()})
	fmt.Println(strings.HasPrefix(address, "127.0.0.1:"), err)
	_, err = broker.Addr(ship.Broker{URL: "ssl://127.0.0.1:8883"}) // it has no TLS
	fmt.Println(err != nil)
	// Output:
	// true <nil>
	// true
}
