package panel_test

import (
	"context"
	"fmt"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	p := panel.Panel{Feed: panel.NewFeed(), Command: func(_ context.Context, c panel.Command) panel.Answer {
		return panel.Answer{Text: "asked to " + string(c.Action)}
	}}
	p.Post(&panel.Status{Controller: "cip-1", State: audit.Running})
	defer rehearsal.Must(p.Serve(dir)).Close()

	client, ctx := panel.Client{StateDir: dir}, context.Background()
	fmt.Println(rehearsal.Must(client.Status(ctx)).State)
	fmt.Println(client.Command(ctx, panel.Command{Action: panel.Stop}))
	// Output:
	// running
	// asked to stop <nil>
}
