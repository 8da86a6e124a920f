package report

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs/runstest"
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
	var p page
	p.add(intact, runstest.Log(r.Records...))
	if level := p.Sections[0].Figures[0]; level.InLimits < 89.5 || level.InLimits > 90.5 || level.InIdeal != level.InLimits {
		t.Errorf("with a tenth of the run lost: %+v", level)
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
	check := func(want Verdict, log string, keys ...string) {
		t.Helper()
		summary := must(WriteFile(out, log, keys...))(t)
		if html := string(must(os.ReadFile(out))(t)); summary.Verdict != want || !strings.Contains(html, "report: "+want.String()) {
			t.Errorf("want %v, got:\n%v", want, summary)
		}
	}
	check(Pass, dir, key)
	check(Fail, dir, filepath.Join(runstest.Journal(t, nil), journal.PublicKeyFile))

	log := must(logfile.Open(dir))(t)
	defer log.Close()
	var export strings.Builder
	if err := log.WriteJSONL(&export); err != nil {
		t.Fatal(err)
	}
	edited := filepath.Join(t.TempDir(), "edited.html")
	if err := os.WriteFile(edited, []byte(strings.Replace(export.String(), `"running"`, `"starting"`, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	check(Fail, edited, key)

	for _, target := range []string{edited, key} {
		before := must(os.ReadFile(target))(t)
		if _, err := WriteFile(target, edited, key); err == nil || !slices.Equal(before, must(os.ReadFile(target))(t)) {
			t.Errorf("writing over %s: %v", target, err)
		}
	}
	if _, err := WriteFile(out, dir, "missing.pub"); err == nil || len(must(os.ReadDir(filepath.Dir(out)))(t)) != 1 {
		t.Errorf("with a missing key: error %v, or a temporary file stayed", err)
	}
}

// BenchmarkWrite verifies, smooths and reports a journal on the disk.
func BenchmarkWrite(b *testing.B) {
	for name, seconds := range map[string]int{"wash": 720, "day": 86400} {
		b.Run(name, func(b *testing.B) {
			run := runstest.Simulate(b, runstest.Scenario{Circuit: "mixing", Seconds: seconds, Upsets: true})
			log := must(logfile.Open(runstest.Journal(b, run.Records)))(b)
			defer log.Close()
			_, html := render(b, intact, run.Records...)
			for b.Loop() {
				must(Write(io.Discard, log))(b)
			}
			b.ReportMetric(float64(len(html))/1000, "kB/page")
		})
	}
}
