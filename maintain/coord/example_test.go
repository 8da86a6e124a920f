package coord_test

import (
	"fmt"
	"log"
	"time"

	"github.com/flyball-control/flyball/maintain/coord"
)

func Example() {
	days, err := coord.ParseCalendar([]string{"mon-fri 06:00-14:00"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(days.Wait(time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC))) // a Saturday
	// Output:
	// 42h0m0s true
}
