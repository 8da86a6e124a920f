package safety

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
)

// Guard stands in for the projector where there is no model to trust yet, as in a loop check.
// It knows only speed caps, level limits and interlocks, and promises nothing beyond them.
type Guard struct {
	Plant    *plant.Plant
	MaxSpeed float64 // of a mover that can turn

	Tags       []string // the name of each input
	Signals    Signals
	Interlocks []Condition
	Wiring     Wiring
}

// Forced is a value for each output tag. Only a Guard can fill it, and its zero value is the safe state.
type Forced struct{ values []float64 }

// Fill sets the values of a site's output tags.
func (f Forced) Fill(values []float64) {
	clear(values)
	copy(values, f.values)
}

// Pass returns the values if the latest samples allow them, and otherwise the safe state and the reason.
func (g *Guard) Pass(values []float64, samples []fieldbus.Sample) (Forced, error) {
	for _, interlock := range g.Interlocks {
		for _, k := range interlock.Inputs {
			quality := samples[k].Quality
			if quality != fieldbus.Good {
				return Forced{}, fmt.Errorf("interlock %s is %s", g.Tags[k], quality)
			}
		}
		if !interlock.Holds(samples) {
			return Forced{}, fmt.Errorf("interlock %s", interlock.Unmet())
		}
	}
	for i := range g.Plant.Movers {
		// With its run signal off, a command is only a current to measure. With it on, a drive may turn even at zero.
		speed, runs := g.Wiring.Read(values, i)
		if !runs {
			continue
		}
		m := &g.Plant.Movers[i]
		if m.TakesDuration() {
			speed = 1
		}
		if !(speed <= g.MaxSpeed) {
			shown := g.Plant.ShownSpeed(i)
			return Forced{}, fmt.Errorf("%s would turn at %s, above the cap of %s",
				m.Name, shown.Format(speed), shown.Format(g.MaxSpeed))
		}
		for s, store := range g.Plant.Stores {
			k, sign := g.Signals.Level[s], m.Sign(s)
			level := g.Signals.Value(samples, k)
			switch {
			case sign == 0 || store.Source():
			case samples[k].Quality != fieldbus.Good:
				return Forced{}, fmt.Errorf("%s would turn while %s is %s", m.Name, g.Tags[k], samples[k].Quality)
			case sign > 0 && level >= store.Limits.High, sign < 0 && level <= store.Limits.Low:
				limits := store.Gauge.RoundBand(store.Limits)
				return Forced{}, fmt.Errorf("%s would take %s beyond its limits [%v, %v]; it is at %s",
					m.Name, store.Name, limits.Low, limits.High, store.Gauge.Format(level))
			}
		}
	}
	return Forced{slices.Clone(values)}, nil
}
