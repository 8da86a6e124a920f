package ship_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/archive"
	"github.com/flyball-control/flyball/audit/broker"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/audit/ship"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	hub := rehearsal.Must(broker.Start("127.0.0.1:0", filepath.Join(dir, "broker")))
	defer hub.Close()
	j := rehearsal.Must(journal.Open(dir, "cip-1", true))
	defer j.Close()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	shipper := ship.New(ship.Broker{URL: hub.URL()}, j, nil)
	running.Go(func() { shipper.Run(ctx) })

	j.Append(audit.Record{Wall: time.Now(), Event: &audit.Event{Kind: audit.ActionEvent, Text: "the seal was changed"}})
	rehearsal.Must(j.Sync(ctx))
	fmt.Println("waiting:", j.Backlog())
	running.Go(func() {
		rehearsal.Check(archive.Collect(ctx, archive.CollectConfig{
			Broker: ship.Broker{URL: hub.URL()}, Path: filepath.Join(dir, "archive.db"),
			Trust: []string{filepath.Join(dir, journal.PublicKeyFile)},
		}))
	})
	rehearsal.Check(shipper.Flush(ctx))
	fmt.Println("waiting:", j.Backlog())
	// Output:
	// waiting: 1
	// waiting: 0
}
