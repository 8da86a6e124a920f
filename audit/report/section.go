package report

import (
	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
)

// section is one run's part of the page.
type section struct {
	Result
	Chain                             audit.Verification
	Plant, Circuit, Build, PolicyHash string
	FirstSeq, LastSeq                 uint64
	Steps, Running, Scans, MoreNotes  int
	Figures                           []figures
	Charts                            []chart
	Fits                              []ekf.Fit
	Notes                             []runs.Note
	Interventions                     []runs.Intervention
}

func newSection(run *runs.Run, chain audit.Verification) *section {
	s := &section{
		Result: Result{Controller: chain.Controller, ID: run.ID, Began: run.Began, Simulated: run.Simulated},
		Chain:  chain, Circuit: run.Snapshot.Circuit, Build: run.Snapshot.Build, PolicyHash: run.Snapshot.PolicyHash,
		FirstSeq: run.FirstSeq, LastSeq: run.LastSeq, Scans: len(run.Scans),
		Notes: run.Notes, MoreNotes: run.MoreNotes, Interventions: run.Interventions,
	}
	s.judgeRecords(run, chain)
	if len(run.Scans) == 0 {
		s.find(Inconclusive, "the run has no scan that can be judged")
		return s
	}

	result, t := ekf.Smooth(run.Series), newTimeline(run)
	s.Plant, s.Steps, s.Fits = run.Plant.Name, run.Series.Len()-1, result.Fits
	s.Running, _ = tally(t.running)
	s.judgeTimeline(t)
	plausible := s.judgeFits(result.Fits)
	for k, tr := range newTrends(run.Plant, result, t) {
		s.judgeTrend(tr, plausible)
		if f, ok := tr.figures(t); ok {
			s.Figures = append(s.Figures, f)
		}
		var readings func(step int) float64
		if k < len(run.Plant.Stores) {
			readings = func(step int) float64 { return run.Series.At(step).Levels[k] }
		}
		s.Charts = append(s.Charts, trendChart(tr, readings, t))
	}
	for i, m := range run.Plant.Movers {
		s.Charts = append(s.Charts, commandChart(m.Name, run.Series, i, t))
	}
	s.notePower(run.Plant, result)
	if len(s.Reasons) == 0 {
		s.find(Pass, "every level and paced flow kept its limits, with its whole 95%% band")
	}
	return s
}
