package commission_test

import (
	"context"
	"fmt"

	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	s := rehearsal.Site(dir)
	defer rehearsal.Serve(s)()
	watcher := rehearsal.Must(commission.NewWatcher(s, []string{"level", "estop_released"}))
	defer watcher.Close()
	watcher.Settle(context.Background())
	fmt.Println(watcher.Bad(), "bad;", watcher.Err())
	// Output:
	// 0 bad; <nil>
}
