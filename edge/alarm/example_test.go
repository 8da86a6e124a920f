package alarm_test

import (
	"fmt"
	"time"

	"github.com/flyball-control/flyball/edge/alarm"
)

func Example() {
	a := alarm.New(alarm.Definition{Name: "hot", Priority: alarm.High, OnDelay: 2 * time.Second})
	for _, present := range []bool{true, true, true, false} {
		a.Update(present, false, time.Second)
		fmt.Println(a.State)
	}
	// Output:
	// normal
	// normal
	// unacknowledged
	// returned
}
