package runstest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// Hydraulic describes a run of any plant under a script, with its readings in the plant file's units.
type Hydraulic struct {
	Plant   string // the text of a plant file
	Seed    uint64
	Seconds int // of running
	// Stopping is the seconds after those, in which every output is zero.
	Stopping int
	// Waiting is the first seconds, in which the script drives the plant but the records show no output.
	// It makes the site one that takes over.
	Waiting int

	Meters     []audit.Role // every mover, main or inflow that has one of these roles is metered
	MeterError float64      // 0.01 for meters that all read 1% high

	Differ func(p *plant.Plant) // makes the true plant differ from its description
	// Script returns the commands for a second. It may change the true state first.
	Script func(second int, truth *model.Model) []float64
}

// sensor is one input, and the true value and the noise of its reading.
type sensor struct {
	audit.Input
	gauge plant.Gauge
	sense func() (value, sigma float64)
}

// Simulate plays the run.
func (h Hydraulic) Simulate(tb testing.TB) *Run {
	tb.Helper()
	snapshot, p := Scenario{Plant: h.Plant}.Snapshot(tb)
	if h.Differ != nil {
		h.Differ(p)
	}
	truth := model.New(p, 0.2)
	sensors := slices.Concat(levelsAndDrives(truth), h.meters(truth))
	snapshot.Inputs = nil
	for _, s := range sensors {
		s.Unit = s.gauge.Unit
		snapshot.Inputs = append(snapshot.Inputs, s.Input)
	}
	hold := func(commands []float64) {
		for range 5 {
			truth.Step(commands)
		}
	}
	if h.Waiting > 0 {
		snapshot.Site = "[run]\ntake_over = true\n"
		for range 60 {
			hold(h.Script(0, truth))
		}
	}

	run, rng := Begin(snapshot), rand.New(rand.NewPCG(h.Seed, 1))
	off := make([]float64, len(p.Movers))
	for second := range h.Seconds + h.Stopping + 1 {
		commands := slices.Clone(h.Script(second, truth))
		output, state := commands, audit.Running
		switch {
		case second == h.Seconds+h.Stopping:
			output, state = off, audit.Stopped
		case second >= h.Seconds:
			commands, output, state = off, off, audit.Stopping
		case second < h.Waiting:
			output, state = off, audit.Starting
		}
		var readings []float64
		for _, s := range sensors {
			value, sigma := s.sense()
			readings = append(readings, s.gauge.Out(value+sigma*rng.NormFloat64()))
		}
		run.addTruth(readings, output, state, truth)
		hold(commands)
	}
	return run
}

func (r *Run) addTruth(readings, output []float64, state audit.State, truth *model.Model) {
	var levels, inflows, flows []float64
	for _, store := range truth.Stores {
		levels = append(levels, store.Level)
		inflows = append(inflows, store.Inflow)
	}
	for _, mover := range truth.Movers {
		flows = append(flows, mover.Flow)
	}
	r.Add(readings, output, state, levels, flows)
	r.Inflows = append(r.Inflows, inflows)
}

func input(of string, role audit.Role) audit.Input {
	return audit.Input{Tag: of + "_" + string(role), Role: role, Of: of}
}

func levelsAndDrives(truth *model.Model) (sensors []sensor) {
	p := truth.Plant()
	for s := range p.Stores {
		store, state := &p.Stores[s], &truth.Stores[s]
		sensors = append(sensors, sensor{input(store.Name, audit.Level), store.Gauge, func() (float64, float64) {
			return state.Level, store.NoiseAt(state.Level)
		}})
	}
	for i := range p.Movers {
		m, state := &p.Movers[i], &truth.Movers[i]
		sensors = append(sensors, sensor{input(m.Name, audit.Speed), p.ShownSpeed(i), func() (float64, float64) {
			return state.Speed, m.DriveNoise * state.Speed
		}})
		sensors = append(sensors, sensor{input(m.Name, audit.Power), plant.Gauge{}, func() (float64, float64) {
			power := m.PowerAt(state.Speed, state.Flow)
			return power, m.DriveNoise * power
		}})
	}
	return sensors
}

func (h Hydraulic) meters(truth *model.Model) (sensors []sensor) {
	p := truth.Plant()
	meter := func(of string, role audit.Role, flow func() float64) {
		if !slices.Contains(h.Meters, role) {
			return
		}
		sensors = append(sensors, sensor{input(of, role), p.Units.Flow, func() (float64, float64) {
			return (1 + h.MeterError) * flow(), p.Envelope.MeterNoise() * flow()
		}})
	}
	for i := range p.Movers {
		meter(p.Movers[i].Name, audit.Flow, func() float64 { return truth.Movers[i].Flow })
	}
	for _, main := range p.Mains {
		meter(main.Name, audit.MainFlow, func() (total float64) {
			for _, i := range main.Pumps {
				total += truth.Movers[i].Flow
			}
			return total
		})
	}
	for s := range p.Stores {
		if p.Stores[s].Inflow.Any() {
			meter(p.Stores[s].Name, audit.Inflow, func() float64 { return truth.Stores[s].Inflow })
		}
	}
	return sensors
}
