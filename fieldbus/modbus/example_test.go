package modbus_test

import (
	"fmt"
	"log"
	"time"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

func Example() {
	e, err := modbus.ParseEndpoint("rtu:///dev/ttyUSB0?baud=19200&parity=even")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(e.Place(), e.Line.WireTime(8).Round(100*time.Microsecond))
	// Output:
	// /dev/ttyUSB0 4.6ms
}
