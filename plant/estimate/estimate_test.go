package estimate_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/plant/model"
)

// instruments says which readings a plant gives, beside its levels.
type instruments struct{ power, meters, main, inflow bool }

// follow runs a true plant and its estimator for some seconds, and returns the means of some figures over the last third.
func follow(truth *model.Model, has instruments, commands []float64, seconds int, figures func(*estimate.Estimator) []float64) []float64 {
	p, rng := truth.Plant(), rand.New(rand.NewPCG(1, 2))
	e := estimate.New(p, estimate.WithPower)
	read := func(good bool, value, sigma float64) estimate.Reading {
		return estimate.Reading{Value: value + sigma*rng.NormFloat64(), Good: good}
	}
	means := make([]float64, len(figures(e)))
	for second := range seconds {
		truth.Step(commands)
		e.Step(commands)
		var r estimate.Readings
		for s, state := range truth.Stores {
			r.Levels = append(r.Levels, read(true, state.Level, p.Stores[s].NoiseAt(state.Level)))
			r.Inflows = append(r.Inflows, read(has.inflow, state.Inflow, 0.01*state.Inflow))
		}
		whole := 0.0
		for i, state := range truth.Movers {
			power := p.Movers[i].PowerAt(state.Speed, state.Flow)
			r.Powers = append(r.Powers, read(has.power, power, 0.01*power))
			r.Flows = append(r.Flows, read(has.meters, state.Flow, 0.01*state.Flow))
			whole += state.Flow
		}
		if has.main {
			r.Mains = append(r.Mains, read(true, whole, 0.01*whole))
		}
		e.Correct(&r)
		for k, figure := range figures(e) {
			if second >= seconds-seconds/3 {
				means[k] += figure / float64(seconds/3)
			}
		}
	}
	return means
}

func TestPowerGivesGainsAndLevelsTheSideFlow(t *testing.T) {
	for _, lag := range []float64{0, 0.01, 1, 5, 20, 60} {
		p := planttest.Circuit(t, "mixing")
		p.Movers[0].Lag, p.Movers[1].Lag, p.Stores[0].Capacity = lag, lag, 1e4
		truth, commands := model.New(p, plant.Period), make([]float64, 2)
		truth.Movers[0].Gain, truth.Movers[1].Gain, truth.Stores[0].Side = 0.85, 1.1, 0.6
		p.Speeds(commands, []float64{2, 2})
		got := follow(truth, instruments{power: true}, commands, 600, func(e *estimate.Estimator) []float64 {
			return []float64{e.Movers[0].Gain, e.Movers[1].Gain, e.Stores[0].Side}
		})
		if math.Abs(got[0]-0.85) > 0.01 || math.Abs(got[1]-1.1) > 0.01 || math.Abs(got[2]-0.6) > 0.03 {
			t.Errorf("with a lag of %v s: gains and side flow are %v", lag, got)
		}
	}
}

// One of two pumps is clogged, and the inflow is not the usual one. Each meter that is lost costs accuracy, and no more.
func TestMetersGiveFlowsAndTheInflow(t *testing.T) {
	for _, c := range []struct {
		name             string
		has              instruments
		pump, whole, all float64 // how far off the clogged pump, both pumps and the inflow may be
	}{
		{"every meter", instruments{power: true, meters: true, main: true, inflow: true}, 0.005, 0.005, 0.005},
		{"the pumps' meters", instruments{power: true, meters: true}, 0.005, 0.005, 0.02},
		{"the main's meter", instruments{power: true, main: true}, 0.15, 0.005, 0.02},
		{"power, which is flat", instruments{power: true}, 0.26, 0.12, 0.12},
	} {
		truth := model.New(planttest.Template(t, "station"), plant.Period)
		truth.Movers[1].Gain, truth.Stores[0].Inflow = 0.8, 2000
		got := follow(truth, c.has, []float64{0, 1, 1, 0, 0, 0, 0}, 3600, func(e *estimate.Estimator) []float64 {
			return []float64{e.Movers[1].Flow, e.Movers[1].Flow + e.Movers[2].Flow, e.Inflow(0), e.Net(0)}
		})
		pump, whole := truth.Movers[1].Flow, truth.Movers[1].Flow+truth.Movers[2].Flow
		off := func(got, want float64) float64 { return math.Abs(got/want - 1) }
		if off(got[0], pump) > c.pump || off(got[1], whole) > c.whole || off(got[2], 2000) > c.all {
			t.Errorf("%s: got %.0f, and the truth is %.0f, %.0f and 2000", c.name, got[:3], pump, whole)
		}
		if math.Abs(got[3]-(2000-whole)) > 40 {
			t.Errorf("%s: the net flow is %.0f, and the truth %.0f", c.name, got[3], 2000-whole)
		}
	}
}
