package audit_test

import (
	"fmt"
	"log"
	"time"

	"github.com/flyball-control/flyball/audit"
)

func Example() {
	record := audit.Record{Wall: time.Unix(0, 0), Event: &audit.Event{Kind: audit.ActionEvent, Text: "reset"}}
	entry, err := audit.Link(audit.Head{}, &record)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entry.Head == audit.Head{}.Next(entry.Encoded))
	entry.Encoded[len(entry.Encoded)-1]++
	fmt.Println(entry.Head == audit.Head{}.Next(entry.Encoded))
	// Output:
	// true
	// false
}
