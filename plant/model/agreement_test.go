package model_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/peer"
	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// agreement is how near the model must come to a solution that is computed another way.
const agreement = 0.005

// wellForEPANET is the template well, with an inflow of 25 L/s. The rising main is too short for any friction but
// its minor loss, of 5 m at 60 L/s. The pumps run alone, together at one speed and at two, and not at all.
const wellForEPANET = `[JUNCTIONS]
sewer 0 -25
header 0 0
[RESERVOIRS]
outlet 14
[TANKS]
well 0 2.2 0 5 4 0 benching
[PIPES]
inlet sewer well 1 1000 140 0 Open
rising header outlet 0.001 200 140 26.886 Open
[PUMPS]
duty well header HEAD sheet
assist well header HEAD sheet
[CURVES]
benching 0 0
benching 0.4 2
benching 0.8 6
benching 5 58.8
sheet 0 26
sheet 40 21.2
sheet 70 11.3
[CONTROLS]
%s
[TIMES]
Duration 1:00
Hydraulic Timestep 0:00:01
Report Timestep 0:00:01
[OPTIONS]
Units LPS
Accuracy 0.000001
[END]
`

// wellSpeeds has the speeds of the two pumps for each five minutes.
var wellSpeeds = [][]float64{
	{1, 0}, {0, 0}, {1, 1}, {0, 0}, {0.9, 0}, {0, 0}, {0, 0}, {1, 0.9}, {0, 0}, {0.8, 0.8}, {0, 0}, {0.7, 1},
}

func TestWellAgreesWithEPANET(t *testing.T) {
	python := peer.Python(t, "wntr")
	controls := ""
	for k, speeds := range wellSpeeds {
		for i, name := range []string{"duty", "assist"} {
			controls += fmt.Sprintf("LINK %s %v AT TIME 0:%02d\n", name, speeds[i], 5*k)
		}
	}
	input := filepath.Join(t.TempDir(), "well.inp")
	if err := os.WriteFile(input, fmt.Appendf(nil, wellForEPANET, controls), 0o644); err != nil {
		t.Fatal(err)
	}
	script, _ := filepath.Abs("testdata/epanet.py")
	solver := exec.CommandContext(t.Context(), python, script, input)
	solver.Dir = t.TempDir() // EPANET leaves scratch files where it runs
	out, err := solver.Output()
	if err != nil {
		t.Fatal(err)
	}

	p := planttest.Template(t, "well")
	for i := range p.Movers { // EPANET has no drives and no inertia
		p.Movers[i].Ramp, p.Movers[i].Lag = 0, 0
	}
	m, solution := model.New(p, plant.Period), bytes.NewReader(out)
	var levelError, flowError float64
	seen := plant.Point(2.2)
	for second := range 3600 {
		var at int
		var level, flow float64
		if _, err := fmt.Fscanln(solution, &at, &level, &flow); err != nil || at != second {
			t.Fatalf("EPANET's line for %d s is for %d s: %v", second, at, err)
		}
		levelError = max(levelError, math.Abs(p.Stores[0].Gauge.Out(m.Stores[0].Level)/level-1))
		m.Step(wellSpeeds[second/300])
		flowError = max(flowError, math.Abs(m.Movers[0].Flow+m.Movers[1].Flow-flow)/max(flow, 10))
		seen = seen.Hull(plant.Point(level))
	}
	t.Logf("from %.2f to %.2f m, the level differs by up to %.3f%% and the flow by %.3f%%", seen.Low, seen.High, 100*levelError, 100*flowError)
	if levelError > agreement || flowError > agreement || seen.Low > 0.8 {
		t.Error("the two disagree, or the level never reached the benching")
	}
}

// johansson returns the rates of the quadruple tank's levels, in cm/s, by the equations of its paper.
func johansson(h [4]float64, volts, gamma, k [2]float64) (rates [4]float64) {
	area, hole := [4]float64{28, 32, 28, 32}, [4]float64{0.071, 0.057, 0.071, 0.057}
	var out [4]float64
	for i := range out {
		out[i] = hole[i] * math.Sqrt(2*981*h[i])
	}
	in := [4]float64{
		gamma[0]*k[0]*volts[0] + out[2], gamma[1]*k[1]*volts[1] + out[3],
		(1 - gamma[1]) * k[1] * volts[1], (1 - gamma[0]) * k[0] * volts[0],
	}
	for i := range rates {
		rates[i] = (in[i] - out[i]) / area[i]
	}
	return rates
}

// rungeKutta takes one step of the classical fourth-order method.
func rungeKutta(h [4]float64, dt float64, rates func([4]float64) [4]float64) [4]float64 {
	along := func(from, slope [4]float64, seconds float64) [4]float64 {
		for i := range from {
			from[i] += seconds * slope[i]
		}
		return from
	}
	k1 := rates(h)
	k2 := rates(along(h, k1, dt/2))
	k3 := rates(along(h, k2, dt/2))
	k4 := rates(along(h, k3, dt))
	return along(along(along(along(h, k1, dt/6), k2, dt/3), k3, dt/3), k4, dt/6)
}

func TestQuadrupleTankAgreesWithItsPaper(t *testing.T) {
	for template, setting := range map[string]struct{ gamma, k [2]float64 }{
		"quadruple":     {[2]float64{0.70, 0.60}, [2]float64{3.33, 3.35}},
		"quadruple-nmp": {[2]float64{0.43, 0.34}, [2]float64{3.14, 3.29}},
	} {
		p := planttest.Template(t, template)
		m, worst := model.New(p, 0.1), 0.0
		var h [4]float64
		for s := range h {
			h[s] = p.Stores[s].Gauge.Out(m.Stores[s].Level)
		}
		for _, volts := range [][2]float64{{3, 3}, {3.6, 2.4}, {2, 3.5}, {2.5, 2}, {3.4, 3.4}} {
			for range 2000 {
				m.Step([]float64{volts[0] / 10, volts[1] / 10})
				h = rungeKutta(h, 0.1, func(h [4]float64) [4]float64 { return johansson(h, volts, setting.gamma, setting.k) })
				for s := range h {
					worst = max(worst, math.Abs(p.Stores[s].Gauge.Out(m.Stores[s].Level)/h[s]-1))
				}
			}
		}
		t.Logf("%s: the levels differ by up to %.3f%%", template, 100*worst)
		if worst > agreement {
			t.Errorf("%s: the model is too far off", template)
		}
	}
}
