package report

import (
	"cmp"
	"fmt"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/plant"
)

// judgeRecords judges what needs no model: the chain, and whether the run is whole.
func (r *Result) judgeRecords(run *runs.Run, chain audit.Verification) {
	switch {
	case !chain.OK():
		r.find(Fail, "the log does not verify, so nothing in it is evidence")
	case !chain.SignerChecked:
		r.Unchecked = append(r.Unchecked, "who signed the log, since no key was given")
	}
	switch run.End {
	case runs.Tripped:
		r.find(Fail, "aborted by a trip: %s", cmp.Or(run.Cause, "no cause is recorded"))
	case runs.Aborted:
		r.find(Fail, "aborted: a person stopped it while it was still requested")
	case runs.Restarted:
		r.find(Fail, "aborted: the controller restarted in mid-run, after record %d", run.LastSeq)
	case runs.Unfinished:
		r.find(Inconclusive, "the log does not hold the run's end; its last record is %d", run.LastSeq)
	}
	if run.Lost {
		r.find(Inconclusive, "some of the run's records were lost")
	}
	if run.Err != nil {
		r.find(Inconclusive, "the flows cannot be reconstructed: %v", run.Err)
	}
	if run.Recipe == nil {
		r.Unchecked = append(r.Unchecked, "whether the run was long enough, and anything but levels and flows, such as temperature or concentration")
	}
	source := "flows are reconstructed, not metered"
	if run.Series != nil && run.Series.Meters() != nil {
		source = "flows are reconstructed from the meters and the other readings together"
	}
	r.Unchecked = append(r.Unchecked, "the calibration of the sensors and of the plant description: "+source)
}

func (r *Result) judgeTimeline(run *runs.Run, t timeline) {
	if n, _ := tally(t.running); n == 0 && run.End == runs.Stopped && !run.Lost && run.Err == nil {
		r.find(Fail, "aborted: it was stopped before its flows were established")
	} else if n == 0 {
		r.find(Inconclusive, "the run is not seen to reach the running state")
	}
	unseen, first := tally(t.unseen)
	if unseen > 0 {
		r.find(Inconclusive, "there is no good reading for %s, first at %s", seconds(unseen), clock(first))
	}
	if t.missed > unseen {
		r.Unchecked = append(r.Unchecked, fmt.Sprintf("%s without a reading, at most %s at a time, which the filter bridged",
			seconds(t.missed-unseen), seconds(bridged)))
	}
}

// judgeFits reports whether the estimates are sound enough to fail a run.
func (r *Result) judgeFits(fits []ekf.Fit) (plausible bool) {
	plausible = true
	for _, fit := range fits {
		switch {
		case !fit.Plausible():
			plausible = false
			r.find(Inconclusive, "the %s readings do not fit the plant description; check the sensor, its scaling and the plant file", fit.Signal)
		case !fit.Consistent():
			r.find(Inconclusive, "near %s the %s changed faster than the filter can follow", clock(fit.BurstStep), fit.Signal)
		}
	}
	return plausible
}

func (r *Result) judgeTrend(tr *trend, plausible bool) {
	worst, unit := tr.shown(tr.worst), tr.gauge.Unit
	limits, size := tr.gauge.RoundBand(tr.limitsAt(tr.worst)), tr.gauge.Round(tr.limits.High)
	describe := func(steps, first int) string {
		return fmt.Sprintf("its limits of %v to %v %s for %s, first at %s; at worst %s ± %s %s at %s",
			limits.Low, limits.High, unit, seconds(steps), clock(first),
			rounded(worst.Value, size), rounded(worst.Reach(), size), unit, clock(tr.worst))
	}
	beyond, firstBeyond := tally(tr.beyond)
	doubtful, firstDoubt := tally(tr.doubtful)
	switch {
	case beyond > 0 && plausible:
		r.find(Fail, "the %s was outside %s", tr.name, describe(beyond, firstBeyond))
	case beyond > 0:
		r.find(Inconclusive, "the %s appears to be outside %s", tr.name, describe(beyond, firstBeyond))
	case tr.vague > 0:
		r.find(Inconclusive, "the %s is not known to within %v%% for %s; that takes a flow meter, "+
			"or good readings of drive power",
			tr.name, 100*vagueShare, seconds(tr.vague))
	case doubtful > 0:
		r.find(Inconclusive, "the %s may have been outside %s", tr.name, describe(doubtful, firstDoubt))
	}
}

// notePower names the paced movers whose flow has neither a meter nor a power reading behind it.
func (r *Result) notePower(run *runs.Run, result *ekf.Result) {
	metered := make([]bool, len(run.Plant.Movers))
	for k, meter := range run.Series.Meters() {
		for _, i := range meter.Movers {
			metered[i] = metered[i] || result.MeterFits()[k].Readings > 0
		}
	}
	for i, m := range run.Plant.Movers {
		if m.Paced && !metered[i] && result.PowerFit(i).Readings == 0 {
			r.Unchecked = append(r.Unchecked, fmt.Sprintf(
				"the %s drive's power, of which there is no usable reading; a level alone says little about the size of a flow", m.Name))
		}
	}
}

// noteDemands says for how long a store may have had nothing for its demand. Its limits allow that, so it is no part of the verdict.
func (r *Result) noteDemands(p *plant.Plant, result *ekf.Result, t timeline) {
	for s, store := range p.Stores {
		empty := make([]bool, len(t.running))
		for step, e := range result.Levels[s] {
			empty[step] = t.running[step] && e.Band().Low < store.Demand.Range.High*plant.Period
		}
		if n, first := tally(empty); n > 0 && store.Demand.Any() {
			r.Unchecked = append(r.Unchecked, fmt.Sprintf("whether the demand on %s was met: it may have been empty for %s, first at %s", store.Name, seconds(n), clock(first)))
		}
	}
}
