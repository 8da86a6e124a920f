package journal_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
)

func Example() {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	j, err := journal.Open(dir, "cip-1", true)
	if err != nil {
		panic(err)
	}
	j.Append(audit.Record{Wall: time.Now(), Event: &audit.Event{Kind: audit.ActionEvent, Text: "the seal was changed"}})
	head, err := j.Sync(context.Background())
	fmt.Println(head.Seq, err, j.Close())
	// Output:
	// 1 <nil> <nil>
}
