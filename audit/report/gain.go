package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
)

// A gain has moved when the medians of the first and the latest runs, from fewestRuns to gainRuns of each, differ
// by gainMoved, by more than their bands, and by more than the scatter from one run to the next would explain.
const (
	fewestRuns = 3
	gainRuns   = 5
	gainMoved  = 0.05
)

// Gain is what a mover would deliver at full speed, in L/s, on average over one run.
// For a pump or a valve that is at the levels' setpoints.
//
// Each run's comes from its own readings. To carry it into the next as a belief
// would let a good wash vouch for a bad one, and make a verdict depend on which runs were asked for.
type Gain struct {
	Mover     string
	Described float64
	ekf.Estimate

	Gauge plant.Gauge // of the site's flows
}

// shownGain is a Gain in the site's unit of flow.
type shownGain struct {
	Mover, Unit string
	Described   float64
	ekf.Estimate
}

func (g Gain) shown() shownGain {
	return shownGain{g.Mover, g.Gauge.Unit, g.Gauge.Out(g.Described), inUnit(g.Gauge, g.Estimate)}
}

// gains leaves out a mover whose flow is too vague to say anything of its gain.
func gains(p *plant.Plant, result *ekf.Result, t timeline) (all []Gain) {
	for i, m := range p.Movers {
		var flow, sigma, nominal float64
		for step, e := range result.Flows[i] {
			idle := m.Hydraulic() && result.Nominal[i][step] == 0
			if t.running[step] && t.read[step] && !idle {
				// The sigmas add, because most of the error is the power scale's, which is the same all through.
				flow, sigma, nominal = flow+e.Value, sigma+e.Sigma, nominal+result.Nominal[i][step]
			}
		}
		e := ekf.Estimate{Value: m.Gain * flow / nominal, Sigma: m.Gain * sigma / nominal}
		if nominal > 0 && e.Reach() <= vagueShare*e.Value {
			all = append(all, Gain{m.Name, m.Gain, e, p.Units.Flow})
		}
	}
	return all
}

// gainTrend is one mover's gain on one circuit, from run to run.
type gainTrend struct {
	Name, Unit    string
	Runs          int
	Described     float64 // in the latest run
	First, Latest ekf.Estimate
	Change        float64 // in percent
	Finding       string  // empty unless it has moved
	Chart         *chart  // nil for a single run

	gains     []Gain
	estimates []ekf.Estimate // the same, in the unit of the latest run
}

func followGains(results []Result) (trends []*gainTrend) {
	byName := map[string]*gainTrend{}
	for _, r := range results {
		controller := audit.ControllerOf(r.Controller)
		for _, g := range r.Gains {
			name := fmt.Sprintf("%s, circuit %s: %s", controller, r.Circuit, g.Mover)
			if r.Simulated { // a rehearsal says nothing of the real pump
				name += " (simulated)"
			}
			if byName[name] == nil {
				byName[name] = &gainTrend{Name: name}
				trends = append(trends, byName[name])
			}
			byName[name].gains = append(byName[name].gains, g)
		}
	}
	for _, g := range trends {
		g.sum()
	}
	return trends
}

func (g *gainTrend) sum() {
	g.Runs = len(g.gains)
	latest := g.gains[g.Runs-1]
	g.Unit, g.Described = latest.Gauge.Unit, latest.Gauge.Out(latest.Described)
	for _, gain := range g.gains {
		g.estimates = append(g.estimates, inUnit(latest.Gauge, gain.Estimate))
	}
	n := min(gainRuns, max(g.Runs/2, 1))
	g.First, g.Latest = median(g.estimates[:n]), median(g.estimates[g.Runs-n:])
	g.Change = 100 * (g.Latest.Value/g.First.Value - 1)
	var squares float64
	for k, e := range g.estimates[1:] {
		squares += (e.Value - g.estimates[k].Value) * (e.Value - g.estimates[k].Value)
	}
	chance := 3 * 1.25 * math.Sqrt(squares/float64((g.Runs-1)*n)) // three sigmas of the difference between two medians
	if n >= fewestRuns && math.Abs(g.Latest.Value-g.First.Value) > max(gainMoved*g.First.Value, g.First.Reach(), g.Latest.Reach(), chance) {
		g.Finding = fmt.Sprintf("has changed its gain by %+.0f%% in %s; look at the mover, its valves and its line", g.Change, count(g.Runs, "run"))
	}
	if g.Runs > 1 {
		g.Chart = new(gainChart(g))
	}
	g.gains, g.estimates = nil, nil
}

func median(estimates []ekf.Estimate) ekf.Estimate {
	sorted := slices.SortedFunc(slices.Values(estimates), func(a, b ekf.Estimate) int { return cmp.Compare(a.Value, b.Value) })
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	return ekf.Estimate{Value: (low.Value + high.Value) / 2, Sigma: (low.Sigma + high.Sigma) / 2}
}
