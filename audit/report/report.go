// Package report judges the runs in a log and writes the evidence as one HTML page.
//
// A run passes only if the log shows that it kept its limits. It fails if the log
// shows that it did not, if it was aborted, or if the log has been altered.
// Whatever lies between is inconclusive.
package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"iter"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle string
)

// Write verifies a log, against the public keys if any are given, judges every run of every controller
// in it and writes the page. A bad log or a bad run is a verdict; an error means that there is no report.
func Write(w io.Writer, log *logfile.Log, keyPaths ...string) (*Summary, error) {
	var p page
	for _, controller := range log.Controllers() {
		chain, records, err := runs.Verified(log, controller, keyPaths...)
		if err != nil {
			return nil, err
		}
		p.add(chain, records)
	}
	return p.write(w)
}

// page is what the template shows. Of a run it keeps a section, whose size does not grow with the run's length.
type page struct {
	Summary
	Histories []history
	Sections  []*section
}

// history is one controller's chain, and its events outside any run.
type history struct {
	Chain      audit.Verification
	Events     []*audit.Record // the first runs.MaxNotes
	MoreEvents int
}

func (p *page) add(chain audit.Verification, records iter.Seq2[*audit.Record, error]) {
	h, gaps := history{Chain: chain}, 0
	between := func(rec *audit.Record) {
		if rec.Event.Kind == audit.GapEvent {
			gaps++
		}
		if len(h.Events) < runs.MaxNotes {
			h.Events = append(h.Events, rec)
		} else {
			h.MoreEvents++
		}
	}
	if !chain.OK() {
		p.find(Fail, "the log cannot be trusted: %v", chain)
	}
	for run, err := range runs.Split(records, between) {
		if err != nil {
			p.find(Inconclusive, "the log cannot be read to its end: %v", err)
			break
		}
		s := newSection(run, chain)
		p.Sections, p.Runs = append(p.Sections, s), append(p.Runs, s.Result)
		p.Verdict, p.Simulated = max(p.Verdict, s.Verdict), p.Simulated || run.Simulated
	}
	if gaps > 0 {
		p.find(Inconclusive, "%s lost records between runs (%s), so a whole run may be missing", chain.Controller, count(gaps, "gap"))
	}
	p.Histories, p.Simulated = append(p.Histories, h), p.Simulated || chain.Simulated
}

func (p *page) write(w io.Writer) (*Summary, error) {
	if len(p.Runs) == 0 {
		p.find(Inconclusive, "the log holds no run")
	}
	t, err := template.New("page").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(pageStyle) },
		"utc":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05") },
		"clock":   clock,
		"count":   count,
		"rounded": rounded,
	}).Parse(pageText)
	if err == nil {
		err = t.Execute(w, p)
	}
	if err != nil {
		return nil, fmt.Errorf("writing the report: %w", err)
	}
	return &p.Summary, nil
}
