package identify

import (
	"cmp"

	"github.com/flyball-control/flyball/plant"
)

// fileUnits returns how many of the plant file's units make one of ours, for a figure of a mover.
func fileUnits(p *plant.Plant, figure string) float64 {
	switch figure {
	case Gain:
		return p.Units.Flow.Out(1)
	case PerFlow:
		return p.Units.Flow.In(1)
	}
	return 1
}

// inUnits returns the estimate as the plant file would have it.
func (e Estimate) inUnits(p *plant.Plant) Estimate {
	factor := fileUnits(p, e.Name)
	e.Value *= factor
	e.Sigma *= factor
	e.Was *= factor
	return e
}

// describedSensor returns a store's level_noise and level_error as the plant file has them.
func describedSensor(store *plant.Store) (noise, levelError float64) {
	g := plant.Gauge{Size: store.Gauge.Size}
	return g.Round(cmp.Or(store.HeightNoise, store.LevelNoise)), g.Round(cmp.Or(store.HeightError, store.LevelError))
}
