package edge_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	s := rehearsal.Site(dir)
	defer rehearsal.Serve(s)()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	first := make(chan *panel.Status, 1)
	var once sync.Once
	controller := rehearsal.Must(edge.Open(s, edge.Options{Speed: 1, Log: slog.New(slog.DiscardHandler), Scanned: func(
		status *panel.Status) {
		once.Do(func() { first <- status; cancel() })
	}}))
	rehearsal.Check(controller.Run(ctx))
	status := <-first
	fmt.Println(status.Controller, status.State, status.Mode)
	// Output:
	// cip-1 stopped auto
}
