package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/internal/testkit/runstest"
	"github.com/flyball-control/flyball/plant"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `"><script>alert(1)</script>` + "\x1b[2J\n"
	r := runstest.Simulate(t, runstest.Scenario{Seconds: 60})
	s := r.Records[1].Snapshot
	s.Run, s.Build, s.PolicyHash = hostile, hostile, hostile
	s.Plant = strings.Replace(s.Plant, "Clean-in-place station", "<script>", 1)
	r.Scan(20).Intervention, r.Scan(21).Mode = hostile, hostile
	r.Scan(40).State, r.Scan(40).Cause = audit.Tripped, hostile
	event := func() *audit.Record { return &audit.Record{Event: &audit.Event{Kind: hostile, Text: hostile}} }
	records := append(slices.Insert(r.Records[:43], 30, event()), event())

	summary, html := render(t, audit.Verification{Controller: hostile, Problem: hostile}, records...)
	if strings.Contains(html, "<script") || strings.Count(html, "&lt;script&gt;") < 12 {
		t.Errorf("the text was not escaped, or not shown:\n%s", html)
	}
	if text := summary.String(); strings.Contains(text, "\x1b") || strings.Contains(text, "[2J\n") {
		t.Errorf("control characters reach the terminal: %q", text)
	}
}

func TestPageShowsTheRun(t *testing.T) {
	r := runstest.Simulate(t, runstest.Scenario{})
	r.Scan(100).Intervention, r.Scan(130).Intervention = "tank high", "tank high"
	r.Scan(200).Mode, r.Scan(200).Cause = audit.Fallback, "the policy overran"
	_, html := render(t, audit.Verification{Controller: "station-1", Signed: 1}, r.Records...)
	for _, want := range []string{
		r.Records[1].Snapshot.PolicyHash, "fallback: the policy overran", "signer unchecked", "who signed the log",
		`tank high<td class="number">2<td class="number">1:40<td class="number">2:10`, "supply flow, L/s", "return command",
	} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	for _, unwanted := range []string{`class="simulated"`, "://", "ZgotmplZ"} {
		if strings.Contains(html, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
	r.Records[300].Simulated = true
	if summary, html := render(t, intact, r.Records...); strings.Count(html, `class="simulated"`) != 2 || !summary.Runs[0].Simulated {
		t.Error("one simulated record does not mark both the page and the run")
	}
}

func TestUnseenTimeIsNotGoodTime(t *testing.T) {
	r := runstest.Simulate(t, runstest.Scenario{})
	r.Drop(300, 71, false)
	if level := sectionOf(t, r).Figures[0]; level.InLimits < 89.5 || level.InLimits > 90.5 || level.InIdeal != level.InLimits {
		t.Errorf("with a tenth of the run lost: %+v", level)
	}
	r = runstest.Simulate(t, runstest.Scenario{})
	r.Drop(300, 1, true)
	if s := sectionOf(t, r); s.Figures[0].InLimits != 99.8 || s.Verdict != Pass {
		t.Errorf("with one scan skipped: %v, %+v", s.Verdict, s.Figures[0])
	}
}

func sectionOf(t *testing.T, r *runstest.Run) (s *section) {
	for run, err := range runs.Split(runstest.Log(r.Records...), logfile.Filter{}, nil) {
		s = newSection(must(run, err)(t), intact, true)
	}
	return s
}

func TestDynamicsAgreeWithTheTruth(t *testing.T) {
	r := runstest.Simulate(t, runstest.Scenario{Circuit: "uht", Meddle: supplyGain(0.78, 300, 400)})
	s := sectionOf(t, r)
	var supply, drain []float64
	settled, outside := -1, 0
	for second, flows := range r.Flows {
		if scan := r.Scan(second); scan.State == audit.Running {
			if supply, drain = append(supply, scan.Output[0]), append(drain, scan.Output[1]); settled < 0 {
				settled = second
			}
			if flows[0] < 1.8 {
				outside++
			}
		}
	}
	if f := s.Figures[1]; f.Settled != settled || outside < 50 || math.Abs(float64(f.LongestOut-outside)) > 10 || f.Converged < 5 || f.Converged > 60 {
		t.Errorf("the flow settled at %d s and was then low for %d s, and the report has %+v", settled, outside, f)
	}
	if want := []correlation{{"supply", "return", stat.Correlation(supply, drain, nil)}}; !slices.Equal(s.Correlations, want) {
		t.Errorf("got %v, want %v", s.Correlations, want)
	}
	if s := sectionOf(t, runstest.Simulate(t, runstest.Scenario{NoPower: true})); s.Figures[1].Converged != -1 || s.Gains != nil {
		t.Errorf("without power the filter converges at %d and gives the gains %v", s.Figures[1].Converged, s.Gains)
	}
}

// washes returns so many, eight hours apart, whose supply pump loses a share of its gain in each.
func washes(t testing.TB, count int, wear float64) (records []*audit.Record) {
	for n := range count {
		r := runstest.Simulate(t, runstest.Scenario{Seed: uint64(n), Seconds: 300, Differ: func(p *plant.Plant) { p.Movers[0].Gain *= 1 - wear*float64(n) }})
		r.Records[1].Snapshot.Run = fmt.Sprint("wash-", n)
		for _, rec := range r.Records {
			rec.Wall, rec.Plant = rec.Wall.Add(time.Duration(n)*8*time.Hour), rec.Plant+time.Duration(n)*8*time.Hour
		}
		records = append(records, r.Records[min(n, 1):]...)
	}
	return records
}

func TestGainsAreFollowedFromWashToWash(t *testing.T) {
	const count, wear = 12, 0.015
	summary, html := render(t, intact, washes(t, count, wear)...)
	for n, run := range summary.Runs {
		if want := 2.6 * (1 - wear*float64(n)); !run.Gains[0].Band().Contains(want) || run.Gains[0].Reach() > 0.25 || !run.Gains[1].Band().Contains(5.8) {
			t.Errorf("wash %d has the gains %v, and the supply's is %.2f", n, run.Gains, want)
		}
	}
	if len(summary.Notices) != 1 || !strings.Contains(summary.Notices[0], "supply has changed its gain by -1") || summary.Reasons != nil || !strings.Contains(html, "run by run") {
		t.Errorf("got:\n%v", summary)
	}
	if summary, _ := render(t, intact, washes(t, count, 0)...); summary.Notices != nil {
		t.Errorf("without wear: %q", summary.Notices)
	}
}

func TestFiltersChooseRunsAndChangeNoFigure(t *testing.T) {
	records := append(washes(t, 6, 0), gapEvent())
	records[len(records)-1].Wall = records[len(records)-2].Wall
	all, html := render(t, intact, records...)
	if strings.Count(html, `<tr class="day">`) != 2 || strings.Count(html, "<section") != 6 || all.Verdict != Inconclusive {
		t.Errorf("want six runs on two days, and a gap:\n%v", all)
	}
	for _, c := range []struct {
		filter   logfile.Filter
		from, to int
		verdict  Verdict
	}{
		{logfile.Filter{Runs: []string{"wash-2"}}, 2, 3, Pass},
		{logfile.Filter{Runs: []string{"wash-2", "wash-9"}}, 2, 3, Inconclusive},
		{logfile.Filter{From: all.Runs[1].Began, To: all.Runs[3].Began}, 1, 3, Pass},
		{logfile.Filter{From: all.Runs[4].Began.Add(time.Second)}, 5, 6, Inconclusive},
	} {
		got, html := renderWith(t, Options{Filter: c.filter, IndexOnly: true}, intact, records...)
		if diff := cmp.Diff(all.Runs[c.from:c.to], got.Runs); diff != "" || got.Verdict != c.verdict || strings.Contains(html, "<section") || !strings.Contains(html, c.filter.String()) {
			t.Errorf("%v: %v\n%s", c.filter, got, diff)
		}
	}
}

func TestAlarmsCrowdOutNoActionAndTheTripsOwnIsInItsRun(t *testing.T) {
	r := runstest.Simulate(t, runstest.Scenario{})
	r.Scan(300).State = audit.Tripped
	records, last := slices.Clone(r.Records[:302]), r.Records[302]
	event := func(kind audit.EventKind, subject string) *audit.Record {
		return &audit.Record{Plant: last.Plant, Event: &audit.Event{Kind: kind, Subject: subject, Who: "uid 7", New: "second-policy"}}
	}
	for range runs.MaxNotes {
		records = append(records, event(audit.AlarmEvent, "chatter"))
	}
	_, html := render(t, intact, append(records, event(audit.PolicyEvent, ""), last, event(audit.ActionEvent, "ack all"), event(audit.AlarmEvent, "trip"))...)
	for _, want := range []string{`uid 7<td class="word">ack all`, "Not shown: 1 more", "then SHA-256 <code>second-policy"} {
		if !strings.Contains(html, want) || strings.Contains(html, "outside any run") {
			t.Errorf("the run's section lacks %q", want)
		}
	}
}

func TestLongPlotKeepsOneStepExcursions(t *testing.T) {
	f := frame{steps: 86400, height: 100, span: plant.Band{Low: -50, High: 50}}
	line := f.line(f.extremes(func(step int) float64 { return map[int]float64{12345: 40, 86399: -30}[step] }))
	flags := make([]bool, f.steps)
	flags[86399] = true
	if !strings.Contains(line, " -40 ") || !strings.HasSuffix(line, " 30") || len(line) > 10*maxColumns {
		t.Errorf("line %s", line)
	}
	if got := f.shade(flags, true); got != "M1674 0H1680V100H1674z" {
		t.Errorf("stripe %s", got)
	}
}

func TestWriteFile(t *testing.T) {
	dir := runstest.Journal(t, runstest.Simulate(t, runstest.Scenario{Seconds: 100}).Records)
	key, out := filepath.Join(dir, journal.PublicKeyFile), filepath.Join(t.TempDir(), "report.html")
	write := func(out, path, key string) (*Summary, error) {
		log := must(logfile.Open(path))(t)
		defer log.Close()
		return WriteFile(t.Context(), out, log, Options{Trusted: must(audit.ReadKeys(key))(t)})
	}
	check := func(want Verdict, log, key string) {
		t.Helper()
		summary := must(write(out, log, key))(t)
		if html := string(must(os.ReadFile(out))(t)); summary.Verdict != want || !strings.Contains(html, "report: "+want.String()) {
			t.Errorf("want %v, got:\n%v", want, summary)
		}
	}
	check(Pass, dir, key)
	check(Fail, dir, filepath.Join(runstest.Journal(t, nil), journal.PublicKeyFile))

	log := must(logfile.Open(dir))(t)
	defer log.Close()
	var export strings.Builder
	if err := log.WriteJSONL(&export, log.Controllers()); err != nil {
		t.Fatal(err)
	}
	edited := filepath.Join(t.TempDir(), "edited.html")
	if err := os.WriteFile(edited, []byte(strings.Replace(export.String(), `"running"`, `"starting"`, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	check(Fail, edited, key)

	for _, target := range []string{edited, key} {
		before := must(os.ReadFile(target))(t)
		if _, err := write(target, edited, key); err == nil || !slices.Equal(before, must(os.ReadFile(target))(t)) {
			t.Errorf("writing over %s: %v", target, err)
		}
	}
	if _, err := WriteFile(t.Context(), out, log, Options{Filter: logfile.Filter{Controllers: []string{"other"}}}); err == nil || len(must(os.ReadDir(filepath.Dir(out)))(t)) != 1 {
		t.Errorf("with an unknown controller: error %v, or a temporary file stayed", err)
	}
}

func TestFollowJudgesEachRunOnceWhenItHasEnded(t *testing.T) {
	records := washes(t, 2, 0)
	var cursor Cursor
	var judged []int
	for _, length := range []int{100, 300, 300, len(records)/2 + 100, len(records), len(records)} {
		log := must(logfile.Open(runstest.Journal(t, records[:length])))(t)
		results, next, err := Follow(log, log.Controllers()[0], cursor, time.Time{})
		if log.Close(); err != nil || next.Open != uint64(length) {
			t.Fatal(next, err)
		}
		cursor, judged = next, append(judged, len(results))
	}
	if !slices.Equal(judged, []int{0, 0, 0, 1, 1, 0}) {
		t.Error(judged)
	}
}
