// Package gauge converts recorded inputs into the units of package plant.
package gauge

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
)

// Of returns the index of the store, mover or main that an input with a role belongs to, and the input's gauge.
func Of(p *plant.Plant, in audit.Input) (part int, g plant.Gauge, err error) {
	switch in.Role {
	case audit.Level, audit.Inflow:
		part = slices.IndexFunc(p.Stores, func(s plant.Store) bool { return s.Name == in.Of })
	case audit.MainFlow:
		part = slices.IndexFunc(p.Mains, func(m plant.Main) bool { return m.Name == in.Of })
	default:
		part = slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.Name == in.Of })
	}
	switch {
	case part < 0:
		err = fmt.Errorf("it belongs to %q, which the plant does not have", in.Of)
	case in.Role == audit.Level:
		g, err = p.Stores[part].LevelGauge(in.Unit)
	case in.Role == audit.Speed:
		g, err = p.SpeedGauge(part, in.Unit)
	case IsMeter(in):
		g, err = p.MeterGauge(in.Unit)
	}
	return part, g, err
}

// IsMeter reports whether an input is a flow meter.
func IsMeter(in audit.Input) bool {
	return in.Role == audit.Flow || in.Role == audit.MainFlow || in.Role == audit.Inflow
}
