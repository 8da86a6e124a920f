package watch_test

import (
	"fmt"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/maintain/watch"
)

func Example() {
	log, remove := rehearsal.Wash()
	defer remove()
	s := rehearsal.Must(site.Load("../../examples/cip/site.toml", nil))
	w, folder := watch.NewWatcher(func(audit.Event) {}), watch.Folder{Path: s.Monitors}
	folder.Sync(w)
	w.Begin(watch.NewSignals(site.Watched(&s.Control), s.Control.Plant))
	for record, err := range log.Records("cip-1") {
		rehearsal.Check(err)
		if record.Scan != nil && record.Scan.State.Active() {
			w.Add(record.Scan, record.Wall)
		}
	}
	for _, finding := range w.Report().Findings {
		fmt.Println(finding.Target, finding.Standing)
	}
	// Output:
	// return healthy
	// supply healthy
	// tank healthy
}
