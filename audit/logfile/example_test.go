package logfile_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/audit/logfile"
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
	if err := j.Close(); err != nil {
		panic(err)
	}
	l, err := logfile.Open(dir)
	if err != nil {
		panic(err)
	}
	defer l.Close()
	chain, records, err := l.Verified("cip-1", j.Key())
	fmt.Println(chain.OK(), err)
	for record, err := range records {
		fmt.Println(record.Event.Text, err)
	}
	// Output:
	// true <nil>
	// the seal was changed <nil>
}
