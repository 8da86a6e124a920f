package logfile

import (
	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/gauge"
	"github.com/flyball-control/flyball/plant"
)

// exported returns the unit in which a sheet gives an input's values, and what converts them to it.
// A flow meter is given in L/s, and every other input as it was recorded. The plant may be nil.
func exported(p *plant.Plant, in audit.Input) (unit string, convert plant.Gauge) {
	if p == nil || in.Role == "" {
		return in.Unit, plant.Gauge{}
	}
	_, g, err := gauge.Of(p, in)
	switch {
	case err != nil:
		return in.Unit, plant.Gauge{}
	case gauge.IsMeter(in):
		return "L/s", g
	case in.Role == audit.Power:
		return "kW", plant.Gauge{}
	}
	// A speed that is a fraction has no unit, whatever its tag is labelled.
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
