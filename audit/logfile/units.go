package logfile

import (
	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
)

// exported returns the unit that a sheet states for an input's values, and what converts them. The plant may be nil.
// A flow meter is given in L/s, and every other input as it was recorded. A level in litres and a speed that is
// a fraction have no unit in their titles, and nor has an input that means nothing to the plant.
func exported(p *plant.Plant, in audit.Input) (unit string, convert plant.Gauge) {
	if p == nil {
		return "", plant.Gauge{}
	}
	_, g, err := in.Gauge(p)
	switch {
	case err != nil || g.Unit == "L":
		return "", plant.Gauge{}
	case in.IsMeter():
		return "L/s", g
	}
	return g.Unit, plant.Gauge{}
}

// plantOf returns a snapshot's plant, or nil if it cannot be understood. Most snapshots repeat the one before.
func (s *sheet) plantOf(snapshot *audit.Snapshot) *plant.Plant {
	if snapshot.Plant != s.plantText {
		s.plantText = snapshot.Plant
		s.plant = nil
		if description, err := plant.Parse("plant.toml", []byte(snapshot.Plant)); err == nil {
			s.plant = description.Circuits[0] // every circuit has the same units
		}
	}
	return s.plant
}
