package runs

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/recipe"
)

// wiring maps a scan's inputs and outputs onto the plant.
type wiring struct {
	inputs  []signal
	outputs []int // the mover of each
	meters  []ekf.Meter
	// takeOver says that something else runs the plant while the controller does not.
	takeOver bool
}

// signal is an input that means something to the plant model.
type signal struct {
	input    int
	gauge    plant.Gauge
	readings func(ekf.Step) []float64
	of       int // the store, mover or meter
}

// signalReadings has the part of a step that takes each role's readings.
var signalReadings = map[audit.Role]func(ekf.Step) []float64{
	audit.Level:    func(step ekf.Step) []float64 { return step.Levels },
	audit.Speed:    func(step ekf.Step) []float64 { return step.Speeds },
	audit.Power:    func(step ekf.Step) []float64 { return step.Powers },
	audit.Flow:     meterReadings,
	audit.MainFlow: meterReadings,
	audit.Inflow:   meterReadings,
}

func meterReadings(step ekf.Step) []float64 { return step.Meters }

// understand returns a snapshot's plant, how its scans are wired to it, and any recipes.
func understand(snapshot *audit.Snapshot) (*plant.Plant, wiring, []recipe.Recipe, error) {
	var w wiring
	if snapshot.Period.Seconds() != plant.Period {
		return nil, w, nil, fmt.Errorf("its period is %v, and this release audits only %v s; "+
			"use the release that wrote the log", snapshot.Period, plant.Period)
	}
	description, err := plant.Parse("plant.toml", []byte(snapshot.Plant))
	if err != nil {
		return nil, w, nil, err
	}
	p, err := description.Circuit(snapshot.Circuit)
	if err != nil {
		return nil, w, nil, err
	}
	if err := w.addOutputs(p, snapshot.Movers); err != nil {
		return nil, w, nil, err
	}
	for k, in := range snapshot.Inputs {
		if err := w.addInput(p, k, in); err != nil {
			return nil, w, nil, fmt.Errorf("its input %q: %w; verify the log", in.Tag, err)
		}
	}
	var site struct {
		Run struct {
			TakeOver bool `toml:"take_over"`
		}
	}
	if err := toml.Unmarshal([]byte(snapshot.Site), &site); err != nil {
		return p, w, nil, err
	}
	w.takeOver = site.Run.TakeOver
	recipes, err := recipe.Recorded(snapshot.Site, description)
	return p, w, recipes, err
}

func (w *wiring) addOutputs(p *plant.Plant, names []string) error {
	unnamed := func(m plant.Mover) bool { return !slices.Contains(names, m.Name) }
	if len(names) != len(p.Movers) || slices.ContainsFunc(p.Movers, unnamed) {
		return fmt.Errorf("its movers %q are not those of its plant; verify the log", names)
	}
	for _, name := range names {
		w.outputs = append(w.outputs, slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.Name == name }))
	}
	return nil
}

func (w *wiring) addInput(p *plant.Plant, k int, in audit.Input) error {
	readings := signalReadings[in.Role]
	if readings == nil {
		return nil
	}
	part, g, err := in.Gauge(p)
	if err != nil {
		return err
	}
	s := signal{input: k, gauge: g, readings: readings, of: part}
	if in.IsMeter() {
		s.of = len(w.meters)
	}
	switch in.Role {
	case audit.Flow:
		w.meters = append(w.meters, ekf.Meter{Name: in.Of, Movers: []int{part}})
	case audit.MainFlow:
		if len(p.Mains[part].Pumps) == 0 {
			return nil
		}
		w.meters = append(w.meters, ekf.Meter{Name: in.Of + " main", Movers: p.Mains[part].Pumps})
	case audit.Inflow:
		if !p.Stores[part].Inflow.Any() {
			return fmt.Errorf("the plant gives %s no inflow", in.Of)
		}
		w.meters = append(w.meters, ekf.Meter{Name: in.Of + " inflow", Store: part})
	}
	w.inputs = append(w.inputs, s)
	return nil
}
