package report

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/plant"
)

// vagueShare is the widest band, either way, with which a flow can pass. A wider one comes from what
// the filter assumes about gains rather than from readings, and so is no evidence wherever it lies.
const vagueShare = 0.2

// trend is one reconstructed level or flow, held against its limits.
type trend struct {
	name, unit    string
	estimates     []ekf.Estimate
	limited       bool
	limits, ideal plant.Band
	byStep        []plant.Band // if not nil, the limits as a recipe changes them
	onlyRunning   bool         // it is a flow, whose limits hold while running rather than from start to stop
	drawn         bool         // it is a level with a demand, which goes on while the plant stops
	steady        bool         // it is a flow that lasts, and so can converge
	converged     int          // of a flow: see ekf.Result

	// By step: the whole band lies beyond a limit; the band straddles one, or is vague.
	beyond, doubtful []bool
	vague            int // steps
	worst            int // the step whose estimate is nearest to a limit, or furthest beyond
}

// newTrends returns a run's levels, and then its flows.
func newTrends(run *runs.Run, result *ekf.Result, t timeline) (trends []*trend) {
	p := run.Plant
	for s, store := range p.Stores {
		trends = append(trends, &trend{
			name: store.Name + " level", unit: "L", estimates: result.Levels[s],
			limited: !store.Source(), limits: store.Limits, ideal: store.Ideal, drawn: store.Demand.Any(),
		})
	}
	for i, m := range p.Movers {
		trends = append(trends, &trend{
			name: m.Name + " flow", unit: "L/s", estimates: result.Flows[i],
			limited: m.Paced, limits: m.Limits, ideal: m.Ideal, onlyRunning: true, steady: m.TakesSpeed(), converged: result.Converged[i],
		})
	}
	if run.Recipe != nil {
		limitsByStep(run, t, trends)
	}
	for _, tr := range trends {
		if tr.limited {
			tr.compare(t)
		}
	}
	return trends
}

func (tr *trend) limitsAt(step int) plant.Band {
	if tr.byStep != nil {
		return tr.byStep[step]
	}
	return tr.limits
}

func (tr *trend) compare(t timeline) {
	tr.beyond, tr.doubtful = make([]bool, len(tr.estimates)), make([]bool, len(tr.estimates))
	least := math.Inf(1)
	for step, e := range tr.estimates {
		if t.unseen[step] || tr.onlyRunning && !t.running[step] {
			continue
		}
		band, limits := e.Band(), tr.limitsAt(step)
		if limits.Low == 0 || tr.drawn && !t.running[step] { // there is no lower limit to break
			band = plant.Band{Low: max(band.Low, limits.Low), High: max(band.High, limits.Low)}
		}
		switch {
		case band.High < limits.Low || band.Low > limits.High:
			tr.beyond[step] = true
		case tr.onlyRunning && e.Reach() > vagueShare*math.Abs(e.Value):
			tr.doubtful[step] = true
			tr.vague++
		case limits.Contains(band.Low) && limits.Contains(band.High):
			continue
		default: // NaN too
			tr.doubtful[step] = true
		}
		if margin := min(e.Value-limits.Low, limits.High-e.Value); margin < least {
			least, tr.worst = margin, step
		}
	}
}

// figures describes a trend while the run was running. Shares are in percent.
type figures struct {
	Name, Unit            string
	Mean, Low, High, Band float64 // Band is the mean half-width of the 95% band
	CV                    float64
	Limited               bool
	Limits, Ideal         plant.Band
	InLimits, InIdeal     float64 // of the estimate; a step without a good reading counts as outside
	Settled, LongestOut   int
	Flow                  bool
	Converged             int
}

func (tr *trend) figures(t timeline) (f figures, ok bool) {
	f = figures{Name: tr.name, Unit: tr.unit, Low: math.Inf(1), High: math.Inf(-1), Limited: tr.limited, Limits: tr.limits, Ideal: tr.ideal}
	running, _ := tally(t.running)
	values := make([]float64, 0, running)
	var inLimits, inIdeal int
	for step, e := range tr.estimates {
		if !t.running[step] || !t.read[step] {
			continue
		}
		values = append(values, e.Value)
		f.Low, f.High, f.Band = min(f.Low, e.Value), max(f.High, e.Value), f.Band+e.Reach()
		if tr.limitsAt(step).Contains(max(e.Value, 0)) {
			inLimits++
		}
		if tr.ideal.Contains(e.Value) {
			inIdeal++
		}
	}
	if len(values) == 0 {
		return f, false
	}
	// Rounded down, so that only all of the time shows as 100%.
	share := func(steps int) float64 { return float64(1000*steps/running) / 10 }
	mean, deviation := stat.PopMeanStdDev(values, nil)
	f.Mean, f.CV, f.Band = mean, 100*deviation/math.Abs(mean), f.Band/float64(len(values))
	f.InLimits, f.InIdeal = share(inLimits), share(inIdeal)
	f.Settled, f.LongestOut = tr.settling(t)
	f.Flow, f.Converged = tr.steady, tr.converged
	return f, true
}
