package report

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
)

var (
	//go:embed page.html
	pageText string
	//go:embed section.html
	sectionText string
	//go:embed page.css
	pageStyle string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style":     func() template.CSS { return template.CSS(pageStyle) },
		"utc":       func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"clock":     clock,
		"count":     count,
		"rounded":   rounded,
		"digits":    digits,
		"plusMinus": plusMinus,
	}).Parse(pageText + sectionText))
})

// Options say what a report covers.
type Options struct {
	Trusted   []audit.Key // if there are any, each history must be signed with one
	Filter    logfile.Filter
	IndexOnly bool // the runs are judged and listed, and get no section
}

// page is what the template shows above the runs' sections. Those wait in a spool, since the verdict comes before them.
type page struct {
	Options
	Summary
	Histories    []history
	Gains        []*gainTrend
	calibrations runs.Calibrations
	spool        io.ReadWriteSeeker
}

// history is one controller's chain, and its events outside any run.
type history struct {
	Chain  audit.Verification
	Events runs.Notes
}

func (p *page) addLog(ctx context.Context, log *logfile.Log) error {
	histories, err := log.Choose(p.Filter)
	if err != nil {
		return err
	}
	if p.calibrations, err = runs.ReadCalibrations(log.Path()); err != nil {
		return err
	}
	for _, name := range histories {
		chain, records, err := log.Verified(name, p.Trusted...)
		if err == nil {
			err = p.add(ctx, chain, records)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// judged is a run once only its result and its part of the page are left of it.
type judged struct {
	Result
	html bytes.Buffer
	err  error
}

// add reads the records on this goroutine and judges the runs on others, a few at a time.
func (p *page) add(ctx context.Context, chain audit.Verification, records iter.Seq2[*audit.Record, error]) (failure error) {
	h, gaps := history{Chain: chain}, 0
	between := func(rec *audit.Record) {
		if h.Events.Add(rec, 0, *rec.Event); rec.Event.Kind == audit.GapEvent {
			gaps++
		}
	}
	if !chain.OK() {
		p.find(Fail, "the log cannot be trusted: %v", chain)
	}
	var pending []chan *judged
	settle := func(leave int) {
		for ; len(pending) > leave; pending = pending[1:] {
			j := <-pending[0]
			if p.Runs, p.Verdict = append(p.Runs, j.Result), max(p.Verdict, j.Verdict); j.err == nil {
				_, j.err = j.html.WriteTo(p.spool)
			}
			if p.Simulated = p.Simulated || j.Simulated; j.err != nil {
				failure = j.err
			}
		}
	}
	for run, err := range runs.Split(records, p.Filter, between) {
		if err != nil {
			p.find(Inconclusive, "the log cannot be read to its end: %v", err)
		}
		if settle(runtime.GOMAXPROCS(0) - 1); err != nil || failure != nil || ctx.Err() != nil {
			break
		}
		p.calibrations.Correct(run)
		done := make(chan *judged, 1)
		pending = append(pending, done)
		go func() { done <- p.judge(run, chain) }()
	}
	settle(0)
	if gaps > 0 {
		p.find(Inconclusive, "%s lost records between runs (%s), so a whole run may be missing", chain.Controller, count(gaps, "gap"))
	}
	covers := func(since time.Time) bool { // some of the time from then until the history began
		return len(p.Filter.Runs) == 0 && !chain.Began.Before(p.Filter.From) && (p.Filter.To.IsZero() || since.Before(p.Filter.To))
	}
	if chain.Missing > 0 && covers(chain.MissingSince) {
		p.find(Inconclusive, "the %d records before %s never reached this log, so a whole run may be missing", chain.Missing, chain.Controller)
	}
	if !chain.LostSince.IsZero() && covers(chain.LostSince) {
		p.find(Inconclusive, "%s replaced a box, and nothing is known %s, so a whole run may be missing", chain.Controller, chain.Lost())
	}
	p.Histories, p.Simulated = append(p.Histories, h), p.Simulated || chain.Simulated
	if failure != nil {
		return fmt.Errorf("writing the report: %w", failure)
	}
	return ctx.Err()
}

func (o Options) judge(run *runs.Run, chain audit.Verification) *judged {
	s := newSection(run, chain, !o.IndexOnly)
	j := &judged{Result: s.Result}
	if !o.IndexOnly {
		j.err = templates().ExecuteTemplate(&j.html, "section", s)
	}
	return j
}

// Days returns the runs by their dates in UTC.
func (p *page) Days() (days [][]Result) {
	date := func(r Result) time.Time { return r.Began.UTC().Truncate(24 * time.Hour) }
	from := 0
	for i, r := range p.Runs {
		if i+1 == len(p.Runs) || !date(p.Runs[i+1]).Equal(date(r)) {
			days, from = append(days, p.Runs[from:i+1]), i+1
		}
	}
	return days
}

// Tally counts the runs by verdict.
func (p *page) Tally() string {
	var n [Fail + 1]int
	for _, r := range p.Runs {
		n[r.Verdict]++
	}
	return fmt.Sprintf("%s: %d pass, %d fail, %d inconclusive", count(len(p.Runs), "run"), n[Pass], n[Fail], n[Inconclusive])
}

func (p *page) write(w io.Writer) (*Summary, error) {
	for _, id := range p.Filter.Runs {
		if !slices.ContainsFunc(p.Runs, func(r Result) bool { return r.ID == id }) {
			p.find(Inconclusive, "the run %s was asked for, and is not there", id)
		}
	}
	if choice := p.Filter.String(); len(p.Runs) == 0 && choice != "" {
		p.find(Inconclusive, "no run matches the choice: %s", choice)
	} else if len(p.Runs) == 0 {
		p.find(Inconclusive, "the log holds no run")
	}
	p.Gains = followGains(p.Runs) // in the order of the records, which a stepped clock does not upset
	for _, g := range p.Gains {
		if g.Finding != "" {
			p.Notices = append(p.Notices, g.Name+" "+g.Finding)
		}
	}
	slices.SortStableFunc(p.Runs, func(a, b Result) int { return a.Began.Compare(b.Began) })

	err := templates().Execute(w, p)
	if err == nil {
		_, err = p.spool.Seek(0, io.SeekStart)
	}
	if err == nil {
		_, err = io.Copy(w, io.MultiReader(p.spool, bytes.NewBufferString("</body>\n</html>\n")))
	}
	if err != nil {
		return nil, fmt.Errorf("writing the report: %w", err)
	}
	return &p.Summary, nil
}
