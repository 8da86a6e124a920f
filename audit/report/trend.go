package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/plant"
)

// vagueShare is the widest band, either way, with which a flow can pass. A wider one comes from what
// the filter assumes about gains rather than from readings, and so is no evidence wherever it lies.
const vagueShare = 0.2

// trend is one reconstructed level or flow, held against its limits. Its figures are in litres and L/s.
type trend struct {
	name          string
	gauge         plant.Gauge // in which people are shown it
	estimates     []ekf.Estimate
	readings      func(step int) float64 // of its own sensor; nil if it has none
	size          float64                // of a flow: the least that its axis and its digits allow for
	limited       bool
	limits, ideal plant.Band
	byStep        []plant.Band // if not nil, the limits as a recipe changes them
	onlyRunning   bool         // it is a flow, whose limits hold while running rather than from start to stop
	steady        bool         // it is a flow that lasts, and so can converge
	converged     int          // of a flow: see ekf.Result

	// What a level cannot be held against.
	drawn   bool // a demand, which goes on whenever the plant is not running
	drained bool // a drain, which goes on while the plant stops
	fed     bool // an inflow, likewise
	spills  bool // it is built to run over

	// By step: the whole band lies beyond a limit; the band straddles one, or is vague.
	beyond, doubtful []bool
	vague            int // steps
	worst            int // the step whose estimate is nearest to a limit, or furthest beyond
}

// newTrends returns a run's levels, and then its movers' flows.
func newTrends(run *runs.Run, result *ekf.Result, t timeline) (trends []*trend) {
	p := run.Plant
	for s := range p.Stores {
		store := &p.Stores[s]
		trends = append(trends, &trend{
			name: store.Name + " level", gauge: store.Gauge, estimates: result.Levels[s],
			readings: func(step int) float64 { return run.Series.At(step).Levels[s] },
			limited:  !store.Source(), limits: store.Limits, ideal: store.Ideal,
			drawn: store.Demand.Any(), drained: p.Drained(s), fed: store.Inflow.Any(), spills: store.MaySpill(),
		})
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		own := func(meter ekf.Meter) bool { return slices.Equal(meter.Movers, []int{i}) }
		trends = append(trends, &trend{
			name: m.Name + " flow", gauge: p.Units.Flow, estimates: result.Flows[i],
			readings: meterReadings(run.Series, own),
			limited:  m.Paced, limits: m.Limits, ideal: m.Ideal,
			size: usualSize(m), onlyRunning: true, steady: m.TakesSpeed(), converged: result.Converged[i],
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

// usualSize keeps the noise of a standby pump from filling its chart.
func usualSize(m *plant.Mover) float64 {
	if m.Hydraulic() {
		return m.Gain
	}
	return 0
}

// inflowTrends returns the inflows, which are shown and not judged.
func inflowTrends(run *runs.Run, result *ekf.Result) (trends []*trend) {
	for s, estimates := range result.Inflows {
		if estimates == nil {
			continue
		}
		own := func(meter ekf.Meter) bool { return meter.Movers == nil && meter.Store == s }
		trends = append(trends, &trend{
			name: run.Plant.Stores[s].Name + " inflow", gauge: run.Plant.Units.Flow, estimates: estimates,
			readings:    meterReadings(run.Series, own),
			onlyRunning: true,
		})
	}
	return trends
}

// meterReadings returns the readings of the first meter that matches, or nil if none does.
func meterReadings(series *ekf.Series, matches func(ekf.Meter) bool) func(step int) float64 {
	k := slices.IndexFunc(series.Meters(), matches)
	if k < 0 {
		return nil
	}
	return func(step int) float64 { return series.At(step).Meters[k] }
}

// shown returns a step's estimate in the trend's own unit.
func (tr *trend) shown(step int) ekf.Estimate { return inUnit(tr.gauge, tr.estimates[step]) }

// inUnit converts an estimate. In a shaped store the sigma is then that of the band's whole width.
func inUnit(g plant.Gauge, e ekf.Estimate) ekf.Estimate {
	if g.Shape == nil || !(e.Sigma > 0) {
		return ekf.Estimate{Value: g.Out(e.Value), Sigma: plant.Gauge{Size: g.Size}.Out(e.Sigma)}
	}
	band := e.Band()
	return ekf.Estimate{Value: g.Out(e.Value), Sigma: e.Sigma * (g.Out(band.High) - g.Out(band.Low)) / band.Width()}
}

func (tr *trend) limitsAt(step int) plant.Band {
	if tr.byStep != nil {
		return tr.byStep[step]
	}
	return tr.limits
}

// binding returns the limits that hold in a step. One that does not is infinitely far.
func (tr *trend) binding(step int, t timeline) plant.Band {
	limits := tr.limitsAt(step)
	if limits.Low == 0 || tr.drawn && !t.running[step] || tr.drained && t.ending[step] {
		limits.Low = math.Inf(-1)
	}
	if tr.spills && limits.High >= tr.limits.High || tr.fed && t.ending[step] {
		limits.High = math.Inf(1)
	}
	return limits
}

func (tr *trend) compare(t timeline) {
	tr.beyond, tr.doubtful = make([]bool, len(tr.estimates)), make([]bool, len(tr.estimates))
	least := math.Inf(1)
	for step, e := range tr.estimates {
		if t.unseen[step] || tr.onlyRunning && !t.running[step] {
			continue
		}
		band, limits := e.Band(), tr.binding(step, t)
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
		margin := min(e.Value-limits.Low, limits.High-e.Value)
		if margin < least {
			least, tr.worst = margin, step
		}
	}
}

// figures describes a trend while the run was running. Shares are in percent, and the rest in its Unit.
type figures struct {
	Name, Unit            string
	Mean, Low, High, Band float64 // Band is the mean half-width of the 95% band
	Size                  float64 // decides their decimals
	CV                    float64
	HasCV                 bool // the mean is clear of zero, so the CV means something
	Limited               bool
	Limits, Ideal         plant.Band
	InLimits, InIdeal     float64 // of the estimate; a step without a good reading counts as outside
	Settled, LongestOut   int
	Flow                  bool
	Converged             int
}

func (tr *trend) figures(t timeline) (f figures, ok bool) {
	f = figures{
		Name: tr.name, Unit: tr.gauge.Unit, Low: math.Inf(1), High: math.Inf(-1),
		Limited: tr.limited, Limits: tr.gauge.RoundBand(tr.limits), Ideal: tr.gauge.RoundBand(tr.ideal),
	}
	running, _ := tally(t.running)
	values := make([]float64, 0, running)
	var inLimits, inIdeal int
	for step, e := range tr.estimates {
		if !t.running[step] || !t.read[step] {
			continue
		}
		shown := tr.shown(step)
		values = append(values, shown.Value)
		f.Low = min(f.Low, shown.Value)
		f.High = max(f.High, shown.Value)
		f.Band += shown.Reach()
		if tr.binding(step, t).Contains(e.Value) {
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
	f.Size = f.High
	if tr.size > 0 {
		f.Size = max(f.High, tr.gauge.Out(tr.size))
	}
	f.HasCV = math.Abs(mean) > f.Band
	f.InLimits, f.InIdeal = share(inLimits), share(inIdeal)
	f.Settled, f.LongestOut = tr.settling(t)
	f.Flow, f.Converged = tr.steady, tr.converged
	return f, true
}
