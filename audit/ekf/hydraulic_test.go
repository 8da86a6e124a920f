package ekf_test

import (
	"math"
	"slices"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/runstest"
	"github.com/flyball-control/flyball/plant"
)

func reconstruct(t *testing.T, sim *runstest.Run) *ekf.Result {
	t.Helper()
	for run, err := range runs.Split(runstest.Log(sim.Records...), logfile.Filter{}, nil) {
		if err != nil || run.Err != nil {
			t.Fatal(err, run.Err)
		}
		result := ekf.Smooth(run.Series)
		for _, fit := range result.Fits {
			if !fit.Consistent() {
				t.Errorf("does not fit: %+v", fit)
			}
		}
		return result
	}
	t.Fatal("there is no run")
	return nil
}

// checkEstimates asks for a mean error of at most some percent of the mean flow, and for an honest band.
func checkEstimates(t *testing.T, what string, estimates [][]ekf.Estimate, truths [][]float64, mostError float64) {
	t.Helper()
	var missed, sigmas, total, covered, count float64
	for k := range estimates {
		for step, e := range estimates[k] {
			truth := truths[step][k]
			if truth < 1e-4 {
				continue
			}
			missed += math.Abs(e.Value - truth)
			sigmas += e.Sigma
			total += truth
			count++
			if e.Band().Contains(truth) {
				covered++
			}
		}
	}
	if count == 0 {
		return
	}
	missed, coverage := 100*missed/total, 100*covered/count
	t.Logf("%s: error %.2f%%, sigma %.2f%%, coverage %.1f%%", what, missed, 100*sigmas/total, coverage)
	if !(missed <= mostError && coverage >= 90) {
		t.Errorf("%s: want an error of at most %v%%, and a coverage of 90%%", what, mostError)
	}
}

func TestFlowsThatFollowLevels(t *testing.T) {
	type roles = []audit.Role
	every := roles{audit.Flow, audit.MainFlow, audit.Inflow}
	for _, c := range []struct {
		name         string
		scenario     runstest.Hydraulic
		meters       roles
		waiting      int
		flow, inflow float64 // the largest mean errors, in percent
	}{
		{"well", runstest.Well(t), nil, 0, 5, 7},
		{"well, metered main", runstest.Well(t), roles{audit.MainFlow}, 0, 2, 4},
		{"well, metered inflow", runstest.Well(t), roles{audit.Inflow}, 0, 2, 1.5},
		{"well, every meter", runstest.Well(t), every, 0, 1.5, 1.5},
		{"well, run by others at first", runstest.Well(t), every, 700, 1.5, 1.5},
		{"station", runstest.Station(t), nil, 0, 15, 15},
		{"station, metered main", runstest.Station(t), roles{audit.MainFlow}, 0, 5, 7},
		{"station, every meter", runstest.Station(t), every, 0, 1.5, 1.5},
		{"station, taken over", runstest.Station(t), roles{audit.Flow}, 1, 1.5, 7},
		{"station, run by others at first", runstest.Station(t), roles{audit.Flow}, 1900, 1.5, 7},
		{"quadruple", runstest.Quadruple(t), nil, 0, 5, 0},
		{"quadruple, metered", runstest.Quadruple(t), every, 0, 1.5, 0},
		{"weirs", runstest.Weirs(), nil, 0, 10, 10},
		{"weirs, metered", runstest.Weirs(), every, 0, 1.5, 1.5},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.scenario.Meters, c.scenario.MeterError, c.scenario.Waiting = c.meters, 0.005, c.waiting
			sim := c.scenario.Simulate(t)
			result := reconstruct(t, sim)
			checkEstimates(t, "flows", result.Flows, sim.Flows, c.flow)
			checkEstimates(t, "inflows", result.Inflows, sim.Inflows, c.inflow)
			checkEstimates(t, "levels", result.Levels, sim.Levels, 0.3)
		})
	}
}

// The station's power peaks at the duty point, so a small error of the data sheet would pass for a large flow.
func TestFlatPowerCurveGivesAWideBand(t *testing.T) {
	for _, tilt := range []float64{-0.03, 0, 0.03} {
		scenario := runstest.Station(t)
		scenario.Seconds = 1500
		scenario.Differ = func(p *plant.Plant) {
			points := p.Movers[1].Pump.Points
			for k := range points {
				points[k].Power *= 1 + tilt*points[k].Flow/points[3].Flow
			}
		}
		sim := scenario.Simulate(t)
		e, truth := reconstruct(t, sim).Flows[1][1000], sim.Flows[1000][1]
		if !e.Band().Contains(truth) || e.Sigma < 0.1*truth {
			t.Errorf("with the power %v off, the flow is %v, and truly %.0f", tilt, e, truth)
		}
	}
}

func TestLostMeterOnlyWidensTheBand(t *testing.T) {
	scenario := runstest.Well(t)
	scenario.Meters = []audit.Role{audit.MainFlow}
	sim := scenario.Simulate(t)
	whole := reconstruct(t, sim)
	for second := 300; second < len(sim.Flows); second++ {
		scan := sim.Scan(second)
		meter := len(scan.Inputs) - 1
		scan.Inputs[meter].Value, scan.Checked[meter] = 999, fieldbus.BrokenWire
	}
	lost := reconstruct(t, sim)
	checkEstimates(t, "flows", lost.Flows, sim.Flows, 5)
	step := 1500 + slices.IndexFunc(sim.Flows[1500:], func(flows []float64) bool { return flows[0] > 20 }) + 60
	if lost.Flows[0][step].Sigma < 1.5*whole.Flows[0][step].Sigma || lost.MeterFits()[0].Readings != 300 {
		t.Errorf("the flow is %v, and %v with the meter; %+v",
			lost.Flows[0][step], whole.Flows[0][step], lost.MeterFits())
	}
}
