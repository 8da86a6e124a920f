package archive_test

import (
	"context"
	"fmt"
	"path/filepath"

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
	rehearsal.Check(rehearsal.Must(journal.Open(dir, "cip-1", true)).Close()) // which makes the controller's key
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	fmt.Println(archive.Collect(ctx, archive.CollectConfig{
		Broker: ship.Broker{URL: hub.URL()}, Path: filepath.Join(dir, "archive.db"),
		Trust: []string{filepath.Join(dir, journal.PublicKeyFile)},
		Ready: func() { fmt.Println("collecting"); cancel() },
	}))
	// Output:
	// collecting
	// <nil>
}
