package report

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
)

// section is one run's part of the page.
type section struct {
	Result
	Run          *runs.Run
	Chain        audit.Verification
	Running      int // steps
	Figures      []figures
	Correlations []correlation
	Charts       []chart
	Fits         []ekf.Fit
	Meters       []meterUse
	ShownGains   []shownGain
}

// meterUse says for what share of a run, in percent, a flow meter had good readings.
type meterUse struct {
	Name  string
	Share float64
}

func newSection(run *runs.Run, chain audit.Verification, draw bool) *section {
	s := &section{Run: run, Chain: chain, Result: Result{
		Controller: chain.Controller, ID: run.ID, Seq: run.FirstSeq, Circuit: run.Snapshot.Circuit, Began: run.Began, Simulated: run.Simulated,
	}}
	s.judgeRecords(run, chain)
	if errors.Is(run.Err, ekf.ErrTooLong) { // no part of it could earn a pass, so none is worked on
		s.Steps = run.Steps - 1
		return s
	}
	if len(run.Scans) == 0 {
		s.find(Inconclusive, "the run has no scan that can be judged")
		return s
	}

	result, t := ekf.Smooth(run.Series), newTimeline(run)
	s.Steps, s.Fits = run.Series.Len()-1, result.Fits
	s.Running, _ = tally(t.running)
	s.judgeTimeline(run, t)
	plausible := s.judgeFits(result.Fits)
	trends := newTrends(run, result, t)
	var free []string
	for k, tr := range trends {
		if tr.limited {
			s.judgeTrend(tr, plausible)
		} else {
			free = append(free, tr.name)
		}
		if f, ok := tr.figures(t); ok {
			if s.Figures = append(s.Figures, f); k < len(run.Plant.Stores) && tr.limited {
				s.CV = max(s.CV, f.CV)
			}
		}
	}
	if run.Recipe != nil {
		s.judgeSteps(run, t, trends, plausible)
	}
	if len(free) > 0 {
		s.Unchecked = append(s.Unchecked, "what has no limits: the "+strings.Join(free, ", the "))
	}
	if plausible && chain.OK() {
		s.Gains = gains(run.Plant, result, t)
	}
	s.notePower(run, result)
	s.noteDemands(run.Plant, result, t)
	if len(s.Reasons) == 0 {
		s.find(Pass, "every level and paced flow kept its limits, with its whole 95%% band%s", map[bool]string{true: ", and every step had what it needs"}[run.Recipe != nil])
	}
	if draw {
		s.draw(trends, inflowTrends(run, result), t)
	}
	return s
}

func (s *section) draw(trends, inflows []*trend, t timeline) {
	p, series := s.Run.Plant, s.Run.Series
	s.Correlations = correlations(p, series, t)
	s.Meters = meterUses(series)
	for _, g := range s.Gains {
		s.ShownGains = append(s.ShownGains, g.shown())
	}
	for _, tr := range inflows {
		if f, ok := tr.figures(t); ok {
			s.Figures = append(s.Figures, f)
		}
	}
	levels, flows := trends[:len(p.Stores)], trends[len(p.Stores):]
	for _, tr := range slices.Concat(levels, inflows, flows) {
		s.Charts = append(s.Charts, trendChart(tr, t))
	}
	for i := range p.Movers {
		s.Charts = append(s.Charts, commandChart(p, series, i, t))
	}
	for k := range s.Charts {
		s.Charts[k].Simulated = s.Simulated
	}
}

func meterUses(series *ekf.Series) (uses []meterUse) {
	for k, meter := range series.Meters() {
		read := 0
		for step := range series.Len() {
			if !math.IsNaN(series.At(step).Meters[k]) {
				read++
			}
		}
		uses = append(uses, meterUse{meter.Name, float64(1000*read/series.Len()) / 10})
	}
	return uses
}
