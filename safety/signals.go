package safety

import (
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
)

// Unwired stands for a signal that a site does not have.
const Unwired = -1

// Inputs has the index among a scan's samples of one kind of signal, for each store, mover or main.
// It may be nil if none has such a signal.
type Inputs []int

// Of returns the sample of one store, mover or main, or Unwired.
func (in Inputs) Of(k int) int {
	if k >= len(in) {
		return Unwired
	}
	return in[k]
}

// Signals says which of a scan's samples measure what.
type Signals struct {
	Level []int // by store
	Speed []int // by mover, or Unwired
	Power []int // by mover, or Unwired

	// Flow meters: by mover, by main, and by store on its inflow.
	Flow, MainFlow, Inflow Inputs
	// Bits, by mover: it may be run, and it is running.
	Available, Running Inputs

	// FrozenAfter is, by store, how many identical level readings in a row are a fault during a run. 0 allows any.
	FrozenAfter []int
	// Gauges has, by sample, what turns its value into the units of package plant. It may be nil if none needs that.
	Gauges []plant.Gauge
}

// Gauge returns the gauge of one of a scan's samples.
func (s *Signals) Gauge(sample int) plant.Gauge {
	if sample >= len(s.Gauges) {
		return plant.Gauge{}
	}
	return s.Gauges[sample]
}

// Value returns one of a scan's samples in the units of package plant.
func (s *Signals) Value(samples []fieldbus.Sample, sample int) float64 {
	return s.Gauge(sample).In(samples[sample].Value)
}
