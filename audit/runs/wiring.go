package runs

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/recipe"
)

// wiring maps a scan's inputs and outputs onto the plant.
type wiring struct {
	inputs  []signal
	outputs []int // the mover of each
}

// signal is an input that means something to the plant model.
type signal struct {
	input    int
	readings func(ekf.Step) []float64
	of       int // the store or mover
}

// understand returns a snapshot's plant, how its scans are wired to it, and any recipes.
func understand(snapshot *audit.Snapshot) (*plant.Plant, wiring, []recipe.Recipe, error) {
	var w wiring
	if snapshot.Period.Seconds() != plant.Period {
		return nil, w, nil, fmt.Errorf("its period is %v, and this release audits only %v s; use the release that wrote the log", snapshot.Period, plant.Period)
	}
	description, err := plant.Parse("plant.toml", []byte(snapshot.Plant))
	if err != nil {
		return nil, w, nil, err
	}
	p, err := description.Circuit(snapshot.Circuit)
	if err != nil {
		return nil, w, nil, err
	}
	mover := func(name string) int {
		return slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.Name == name })
	}
	for _, name := range snapshot.Movers {
		w.outputs = append(w.outputs, mover(name))
	}
	if len(w.outputs) != len(p.Movers) || slices.ContainsFunc(p.Movers, func(m plant.Mover) bool { return !slices.Contains(snapshot.Movers, m.Name) }) {
		return nil, w, nil, fmt.Errorf("its movers %q are not those of its plant; verify the log", snapshot.Movers)
	}
	for k, in := range snapshot.Inputs {
		s := signal{input: k, of: mover(in.Of)}
		switch in.Role {
		case audit.Level:
			s.of = slices.IndexFunc(p.Stores, func(s plant.Store) bool { return s.Name == in.Of })
			s.readings = func(step ekf.Step) []float64 { return step.Levels }
		case audit.Speed:
			s.readings = func(step ekf.Step) []float64 { return step.Speeds }
		case audit.Power:
			s.readings = func(step ekf.Step) []float64 { return step.Powers }
		default:
			continue
		}
		if s.of < 0 {
			return nil, w, nil, fmt.Errorf("its input %q belongs to %q, which its plant does not have; verify the log", in.Tag, in.Of)
		}
		w.inputs = append(w.inputs, s)
	}
	recipes, err := recipe.Recorded(snapshot.Site, description)
	return p, w, recipes, err
}
