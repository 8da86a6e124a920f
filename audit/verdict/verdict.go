package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/runs"
)

// Verdict is a judgement of a run or of a log. Of two, the greater prevails.
type Verdict uint8

// The verdicts. The zero value is none of them, so that nothing passes by default.
const (
	Pass Verdict = iota + 1
	Inconclusive
	Fail
)

func (v Verdict) String() string {
	switch v {
	case Pass:
		return "pass"
	case Inconclusive:
		return "inconclusive"
	case Fail:
		return "fail"
	}
	return "unjudged"
}

// Reason is one ground for a verdict.
type Reason struct {
	Verdict Verdict // what it alone would lead to
	Text    string
}

// Judgement is a verdict with its reasons, the gravest first.
type Judgement struct {
	Verdict Verdict
	Reasons []Reason
}

// find adds a reason after those that are as grave or graver.
func (j *Judgement) find(v Verdict, text string, args ...any) {
	at := 0
	for at < len(j.Reasons) && j.Reasons[at].Verdict >= v {
		at++
	}
	j.Verdict = max(j.Verdict, v)
	j.Reasons = slices.Insert(j.Reasons, at, Reason{v, fmt.Sprintf(text, args...)})
}

// Result is the judgement of one run.
type Result struct {
	Judgement
	Controller, ID string
	Seq            uint64 // of its first record
	Circuit        string
	Steps          int
	CV             float64 // in percent: the largest of its levels' while running
	Gains          []Gain
	RecipeSteps    []StepResult
	Began          time.Time
	Simulated      bool
	Unchecked      []string // what the verdict does not cover
}

func (r *Result) notChecked(text string, args ...any) {
	r.Unchecked = append(r.Unchecked, fmt.Sprintf(text, args...))
}

// History is one controller's chain, and its events outside any run.
type History struct {
	Chain  audit.Verification
	Events runs.Notes
}

// Summary is the judgement of a log. Its verdict is the gravest of its runs' and of
// its own reasons, which concern the log as a whole. A log without a run does not pass.
type Summary struct {
	Judgement
	Runs      []Result // by when they began
	Histories []History
	Gains     []*GainTrend
	Notices   []string // worth a look, and no part of the verdict
	Simulated bool     // any record is marked so
}

// String gives each run's verdict and reasons, and then the log's, in lines that are safe to show on a terminal.
func (s *Summary) String() string {
	var lines []string
	add := func(subject string, simulated bool, j Judgement) {
		if simulated {
			subject += " (simulated)"
		}
		lines = append(lines, subject+": "+j.Verdict.String())
		for _, reason := range j.Reasons {
			lines = append(lines, "  "+reason.Text)
		}
	}
	for _, run := range s.Runs {
		add(run.Controller+" run "+run.ID, run.Simulated, run.Judgement)
		for _, step := range run.RecipeSteps {
			lines = append(lines, fmt.Sprintf("  step %d, %s: %v", step.Number, step.Name, step.Verdict))
		}
	}
	for _, notice := range s.Notices {
		lines = append(lines, "notice: "+notice)
	}
	add("overall", s.Simulated, s.Judgement)
	for i, line := range lines {
		lines[i] = audit.Printable(line)
	}
	return strings.Join(lines, "\n")
}
