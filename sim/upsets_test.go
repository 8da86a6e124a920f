package sim

import (
	"math"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/plant"
)

func TestWeatherHasStormsAndStaysWithinThePromise(t *testing.T) {
	p := planttest.Template(t, "station")
	process := NewProcess(p, 1)
	process.UpsetHydraulics(1)
	inflow, promised := p.Stores[0].Inflow, promisedInflows(p)[0]
	seen := plant.Point(inflow.Usual)
	for now := 0.0; now < 30*Day; now += 10 * Minute {
		seen = seen.Hull(plant.Point(process.weather[0].at(now)))
	}
	if seen.Low < inflow.Range.Low || seen.Low > 0.6*inflow.Usual || seen.High < 2*inflow.Usual || seen.High > promised {
		t.Errorf("the inflow ranged over %v; it is usually %v, and promised up to %v", seen, inflow.Usual, promised)
	}
}

func TestCloggingGrowsWhileAPumpRunsAndClearsAtAStop(t *testing.T) {
	p := planttest.Template(t, "well")
	process := NewProcessInSteps(p, 1, 1)
	process.UpsetHydraulics(1)
	gainAfter := func(speed, seconds float64) float64 {
		for range int(seconds) {
			process.Substep([]float64{speed, 0})
		}
		return process.Movers[0].Gain
	}
	const starts = 30
	clogged := 0
	for range starts {
		early, late, rested := gainAfter(1, Minute), gainAfter(1, 2*Hour), gainAfter(0, Minute)
		if late < 1 {
			clogged++
		}
		if early < 0.99 || late > early || late < 1-p.Envelope.Clogging || rested != 1 {
			t.Fatalf("the gain went from %v to %v, and was %v after a stop", early, late, rested)
		}
	}
	if clogged < starts/6 || clogged > starts/2 {
		t.Errorf("%d of %d runs clogged", clogged, starts)
	}
}

func TestSubstepLeavesAloneWhatNoUpsetNames(t *testing.T) {
	well := NewProcess(planttest.Template(t, "well"), 1)
	well.Stores[0].Inflow = 7
	well.Movers[0].ExtraHead = 0.3
	well.Heads = []Upset{MoverUpset(0, 1, 1, -0.2)}
	well.Substep([]float64{1, 1})
	if well.Stores[0].Inflow != 7 || well.Movers[0].ExtraHead != 0.3 || well.Movers[1].ExtraHead != -0.2 {
		t.Errorf("the well has %+v and %+v", well.Stores, well.Movers)
	}

	tanks := NewProcess(planttest.Template(t, "quadruple"), 1)
	tanks.Drains[0].Gain = 1.04
	tanks.DrainGains = []DrainUpset{{0, 1, 1, 0.97}}
	tanks.Substep([]float64{0, 0})
	if tanks.Drains[0].Gain != 1.04 || tanks.Drains[1].Gain != 0.97 {
		t.Errorf("the drains are %+v", tanks.Drains)
	}
}

func TestInstrumentsReadInTheirOwnUnits(t *testing.T) {
	config := sitetest.Open(t, sitetest.Write(t, "station")).Control
	process := NewProcess(config.Plant, 1)
	process.Stores[0].Inflow = 3460 / 3.6
	process.Fill(0, config.Plant.Stores[0].Shape.Volume(2)) // where the lift is the data sheet's 28 m
	process.Movers[2].Unavailable = true
	for range 60 * FineSteps {
		process.Substep([]float64{0, 1, 1, 0, 0, 0, 0})
	}
	values := make([]float64, len(config.Tags))
	Instrument(&config, process, true, values)
	want := map[string]float64{
		"level": 2000, "discharge_flow": 3460, "p12_flow": 3460, "p12_speed": 50, "p12_power": 390,
		"p12_available": 1, "p14_available": 0, "p14_speed": 0,
	}
	for k, tag := range config.Tags {
		reading, checked := want[tag]
		if checked && math.Abs(values[k]-reading) > 0.04*reading {
			t.Errorf("%s reads %v, and should read about %v", tag, values[k], reading)
		}
	}
}
