package edge

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/maintain/watch"
	"github.com/flyball-control/flyball/plant"
)

// The scans between two looks at the folder of models.
const (
	lookEvery           = 5
	lookEveryInLockstep = 3600
)

// monitors runs a site's condition monitors beside the scan, which never waits for them.
// In lockstep the clock does, so that they miss no scan.
type monitors struct {
	scans  chan watchedScan
	events chan audit.Event
	report atomic.Pointer[watch.Report] // nil if the site has no monitor
	missed int                          // periods whose scans found no room

	lookEvery int
	gathered  chan struct{} // in lockstep, holds a token when enough scans wait to be worth waking them
	emptied   chan struct{} // holds a token when they have caught up
	failed    atomic.Bool   // they take no more scans
}

type watchedScan struct {
	scan  *audit.Scan
	site  *site.Site
	plant *plant.Plant
	wall  time.Time
}

func newMonitors(lockstep bool) *monitors {
	m := &monitors{
		scans:     make(chan watchedScan, 64),
		events:    make(chan audit.Event, 256),
		lookEvery: lookEvery,
		emptied:   make(chan struct{}, 1),
	}
	if lockstep {
		m.lookEvery = lookEveryInLockstep
		m.gathered = make(chan struct{}, 1)
	}
	return m
}

// crowded returns nil if there is room for a scan. Otherwise its channel says when to ask again.
func (m *monitors) crowded() <-chan struct{} {
	if len(m.scans) < cap(m.scans) || m.failed.Load() {
		return nil
	}
	return m.emptied
}

// exchange hands over a recorded scan, and records what the monitors have said since the one before.
func (m *monitors) exchange(r *recorder, scan *audit.Scan, p *plant.Plant) {
	if m.missed > 0 {
		late := *scan
		late.Elapsed += m.missed
		scan = &late
	}
	select {
	case m.scans <- watchedScan{scan, r.site, p, r.stamp.Wall}:
		m.missed = 0
	default:
		m.missed = scan.Elapsed
	}
	if len(m.scans) >= cap(m.scans)/2 {
		signal(m.gathered)
	}
	m.record(r)
}

// record records what the monitors have said.
func (m *monitors) record(r *recorder) {
	for range len(m.events) {
		r.event(slog.LevelInfo, new(<-m.events))
	}
}

// rest is called when no scan is waiting. In lockstep it lets some gather,
// because waking a goroutine for each one costs a tenth of the scan.
func (m *monitors) rest(ctx context.Context) {
	if m.gathered == nil {
		return
	}
	signal(m.emptied)
	select {
	case <-m.gathered:
	case <-ctx.Done():
	}
}

func (m *monitors) run(ctx context.Context) {
	defer m.failed.Store(true)
	defer func() { // a model's file is not worth a wash
		problem := recover()
		if problem != nil {
			text := fmt.Sprint("the monitors have failed, until the next start: ", problem)
			m.report.Store(&watch.Report{Problems: []string{text}})
		}
	}()
	w := watch.NewWatcher(func(e audit.Event) {
		select {
		case m.events <- e:
		case <-ctx.Done():
		}
	})
	var folder watch.Folder
	inRun := false
	for n := 0; ; n++ {
		if len(m.scans) == 0 {
			m.rest(ctx)
		}
		var next watchedScan
		select {
		case next = <-m.scans:
		case <-ctx.Done():
			return
		}
		folder.Path = next.site.Monitors
		changed := n%m.lookEvery == 0 && folder.Sync(w)
		if inRun != next.scan.State.Active() {
			inRun = !inRun
			changed = true
			if inRun {
				w.Begin(watch.NewSignals(site.Watched(&next.site.Control), next.plant))
			} else {
				w.Begin(nil)
			}
		}
		predicted := inRun && w.Add(next.scan, next.wall)
		if !changed && !predicted {
			continue
		}
		report := w.Report()
		if len(report.Predictors)+len(report.Problems) > 0 {
			m.report.Store(report)
		} else {
			m.report.Store(nil)
		}
	}
}
