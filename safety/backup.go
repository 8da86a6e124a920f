package safety

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// Regime selects the limits that apply and the backup manoeuvres that may be used.
type Regime int

// Store limits and upper flow limits hold in every regime.
const (
	// Starting lets a paced mover run below its limits.
	Starting Regime = iota
	// Running keeps each paced mover within its limits.
	Running
	// WindingDown does without the paced movers, and counts on the envelope's bound on side volume.
	WindingDown
	regimes
)

// Margins absorb what one-period steps and 12-bit outputs leave out.
// A proposal must keep the whole margin; eating into it is not yet a broken promise.
const (
	levelMargin = 0.005 // of the width of a store's limits
	flowMargin  = 0.003 // of a mover's upper limit
)

// backup is the manoeuvre that drives one store away from one of its limits:
// fixed speeds, with everything that pushes towards the limit as slow as the regime allows and the rest as fast.
type backup struct {
	store   int
	side    float64 // +1 guards the upper limit and -1 the lower
	name    string  // of the constraint that it guards
	speeds  []float64
	demands []float64 // the steady flows at those speeds
}

// Demands returns the steady flows that a paced mover may be asked for, and held at, while running.
func Demands(p *plant.Plant, mover int) plant.Band {
	return p.SafeDemand(mover).Inset(1.5 * flowMargin * p.Movers[mover].Limits.High)
}

// allowed returns the flows that backups may ask of a mover.
func allowed(p *plant.Plant, mover int, regime Regime) plant.Band {
	switch {
	case !p.Movers[mover].Paced:
		return plant.Band{High: math.Inf(1)}
	case regime == Running:
		return Demands(p, mover)
	case regime == Starting:
		return plant.Band{High: Demands(p, mover).High}
	}
	return plant.Band{}
}

func newBackup(p *plant.Plant, regime Regime, store int, side float64) backup {
	b := backup{
		store: store, side: side, name: p.Stores[store].Name + " high",
		speeds: make([]float64, len(p.Movers)), demands: make([]float64, len(p.Movers)),
	}
	if side < 0 {
		b.name = p.Stores[store].Name + " low"
	}
	for i := range p.Movers {
		b.demands[i] = allowed(p, i, regime).Low
		if b.push(&p.Movers[i]) < 0 {
			b.demands[i] = allowed(p, i, regime).High
		}
	}
	p.Speeds(b.speeds, b.demands)
	Round(b.speeds)
	p.Demands(b.demands, b.speeds)
	return b
}

// push returns +1 if a mover drives the store towards the guarded limit, -1 if away from it, and otherwise 0.
func (b *backup) push(m *plant.Mover) float64 { return b.side * m.Sign(b.store) }

// worst returns how far a modelled volume or flow can move the store towards the limit.
func (b *backup) worst(p *plant.Plant, mover int, amount float64) float64 {
	push := b.push(&p.Movers[mover])
	return amount * push * (1 + push*p.Envelope.Gain)
}

// Round cuts speeds to five decimals: finer than any analog output, and short in a log.
func Round(speeds []float64) {
	for i, speed := range speeds {
		speeds[i] = math.Round(speed*1e5) / 1e5
	}
}
