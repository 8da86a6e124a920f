package edge

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/edge/watch"
	"github.com/flyball-control/flyball/plant"
)

// lookEvery is the scans between two looks at the folder of models.
const lookEvery = 5

// monitors runs a site's condition monitors beside the scan, which never waits for them.
type monitors struct {
	scans  chan watchedScan
	events chan audit.Event
	report atomic.Pointer[watch.Report] // nil if the site has no monitor
	missed int                          // periods whose scans found no room
}

type watchedScan struct {
	scan  *audit.Scan
	site  *site.Site
	plant *plant.Plant
	wall  time.Time
}

func newMonitors() *monitors {
	return &monitors{scans: make(chan watchedScan, 64), events: make(chan audit.Event, 256)}
}

// exchange hands over a recorded scan, and records what the monitors have said since the one before.
func (m *monitors) exchange(r *recorder, scan *audit.Scan, p *plant.Plant) {
	if m.missed > 0 {
		late := *scan
		late.Elapsed, scan = late.Elapsed+m.missed, &late
	}
	select {
	case m.scans <- watchedScan{scan, r.site, p, r.stamp.Wall}:
		m.missed = 0
	default:
		m.missed = scan.Elapsed
	}
	for range len(m.events) {
		r.event(slog.LevelInfo, new(<-m.events))
	}
}

func (m *monitors) run(ctx context.Context) {
	defer func() { // a model's file is not worth a wash
		if problem := recover(); problem != nil {
			m.report.Store(&watch.Report{Problems: []string{fmt.Sprint("the monitors have failed, until the next start: ", problem)}})
		}
	}()
	w := watch.NewWatcher(func(e audit.Event) {
		select {
		case m.events <- e:
		case <-ctx.Done():
		}
	})
	var folder watch.Folder
	for n, inRun := 0, false; ; n++ {
		var next watchedScan
		select {
		case next = <-m.scans:
		case <-ctx.Done():
			return
		}
		folder.Path = next.site.Monitors
		changed := n%lookEvery == 0 && folder.Sync(w)
		if inRun != next.scan.State.Active() {
			if inRun, changed = !inRun, true; inRun {
				w.Begin(watch.NewSignals(&next.site.Control, next.plant))
			} else {
				w.Begin(nil)
			}
		}
		if changed = inRun && w.Add(next.scan, next.wall) || changed; !changed {
			continue
		}
		if report := w.Report(); len(report.Predictors)+len(report.Problems) > 0 {
			m.report.Store(report)
		} else {
			m.report.Store(nil)
		}
	}
}
