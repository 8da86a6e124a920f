package plant

import (
	"math"
	"slices"
	"strings"
)

// Period is the time between two scans, in seconds.
const Period = 1.0

// Limits on the size of a plant.
const (
	MaxStores   = 16
	MaxMovers   = 16
	MaxCircuits = 64
)

// Outside is the end of a mover that lies beyond the plant.
const Outside = -1

// Scorer names the figures by which a campaign judges a controller.
type Scorer string

// The scorers, as a plant file spells them.
const (
	Regulation Scorer = "regulation" // how steady the levels and the paced flows are
	Throughput Scorer = "throughput" // how well the demand is met, and with what power
)

// Plant is the stores and movers on one circuit.
type Plant struct {
	Name     string
	Circuit  string
	Step     string // of a recipe, if that has changed the targets
	Scorer   Scorer
	Stores   []Store
	Movers   []Mover
	Envelope Envelope

	// DecisionEvery is the number of scans for which a proposal stands.
	DecisionEvery int
	// Order lists the stores whose level a free mover can hold, each after those that its own movers disturb.
	Order []int
}

// Store is a tank or a silo.
type Store struct {
	Name       string
	Capacity   float64
	Limits     Band // must hold from start to stop; a lower limit of 0 lets the store run empty
	Ideal      Band
	Setpoint   float64
	LevelNoise float64 // one sigma of the level sensor

	Demand   Demand
	RefillAt float64 // above 0, the store is a source, and is refilled when it falls to this level
}

// Source reports whether something else keeps the store from running empty. It then has no limits to keep.
func (s *Store) Source() bool { return s.RefillAt > 0 }

// Demand is a flow that leaves a store whatever the controller does, for as long as there is material.
type Demand struct {
	Usual float64
	Range Band // part of the envelope: the demand may be anywhere in it, and change at any time
}

// Envelope bounds the difference between the real plant and its description.
type Envelope struct {
	Gain       float64 // each mover's flow may be off by this fraction, and change at any time
	LevelError float64 // largest error of a level reading
	SideFlow   float64 // largest unmodelled flow into or out of a store
	SideVolume float64 // most that the side flow adds up to after a stop request
	Power      float64 // a drive's power may be off by this fraction, beyond what its flow explains
}

// Mover returns the index of the mover with a name, in any letter case, or Outside.
func (p *Plant) Mover(name string) int {
	return slices.IndexFunc(p.Movers, func(m Mover) bool { return strings.EqualFold(m.Name, name) })
}

// Interval returns the seconds between two decisions.
func (p *Plant) Interval() float64 { return float64(p.DecisionEvery) * Period }

// Continuous reports whether the plant is only variable-speed movers that ramp and lag from
// zero upwards, decided in every scan, between stores that nothing else draws on or refills.
func (p *Plant) Continuous() bool {
	return p.DecisionEvery == 1 &&
		!slices.ContainsFunc(p.Stores, func(s Store) bool { return s.Source() || s.Demand != Demand{} }) &&
		!slices.ContainsFunc(p.Movers, func(m Mover) bool { return m.Kind != Variable || m.MinSpeed > 0 || m.Ramp == 0 || m.Lag == 0 })
}

// SteadyFlow returns the flow that a mover settles at when all movers hold the given speeds.
// A timed mover's is the mean over an interval.
func (p *Plant) SteadyFlow(mover int, speeds []float64) float64 {
	m := &p.Movers[mover]
	speed := speeds[mover]
	switch {
	case m.Kind == Timed:
		speed = max(0, speed-m.Timer.SpinUp/p.Interval())
	case m.Curve != 1:
		speed = math.Pow(speed, m.Curve)
	}
	return speed * m.reach(speeds)
}

// reach is the mover's flow at full speed while the others hold the given speeds.
func (m *Mover) reach(speeds []float64) float64 {
	share := 1.0
	for j, c := range m.Coupling {
		share -= c * speeds[j]
	}
	return m.Gain * share
}

// Demands fills flows with the steady flow of every mover at the given speeds.
func (p *Plant) Demands(flows, speeds []float64) {
	for i := range p.Movers {
		flows[i] = p.SteadyFlow(i, speeds)
	}
}

// Speeds is the inverse of Demands. A mover that cannot reach its flow gets full speed.
// The speeds may lie between those that a mover can take; Snap chooses among them.
func (p *Plant) Speeds(speeds, flows []float64) {
	clear(speeds)
	// A mover's couplings add up to at most a half, so the iteration contracts.
	for range 100 {
		change := 0.0
		for i := range p.Movers {
			m := &p.Movers[i]
			speed := Band{0, 1}.Clamp(flows[i] / m.reach(speeds))
			switch {
			case m.Kind == Timed && speed > 0:
				speed = min(speed+m.Timer.SpinUp/p.Interval(), 1)
			case m.Curve != 1:
				speed = math.Pow(speed, 1/m.Curve)
			}
			change += math.Abs(speed - speeds[i])
			speeds[i] = speed
		}
		if change < 1e-7 {
			return
		}
	}
}

// SafeDemand returns the modelled flows of a paced mover at which every plant
// in the envelope keeps the mover's limits. It is empty (Low > High) if there are none.
func (p *Plant) SafeDemand(mover int) Band {
	limits := p.Movers[mover].Limits
	return Band{limits.Low / (1 - p.Envelope.Gain), limits.High / (1 + p.Envelope.Gain)}
}

// MayEmpty reports whether a store is allowed to run empty: its lower limit is 0, and no paced flow depends on it.
func (p *Plant) MayEmpty(store int) bool {
	s := &p.Stores[store]
	return !s.Source() && s.Limits.Low == 0 && !slices.ContainsFunc(p.Movers, func(m Mover) bool { return m.Paced && m.From == store })
}

// MayStarve reports whether a mover may find nothing to move. A source is relied on only where a lower limit needs it.
func (p *Plant) MayStarve(mover int) bool {
	switch m := &p.Movers[mover]; {
	case m.From == Outside:
		return false
	case p.Stores[m.From].Source():
		return !m.Paced && m.To != Outside && p.MayEmpty(m.To)
	default:
		return p.MayEmpty(m.From)
	}
}

// Paced reports whether any mover has a flow of its own to keep.
func (p *Plant) Paced() bool {
	return slices.ContainsFunc(p.Movers, func(m Mover) bool { return m.Paced })
}
