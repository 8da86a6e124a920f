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
	// Coasting is WindingDown without any mover.
	Coasting
	regimes
)

// Margins absorb what one-period steps and 12-bit outputs leave out.
// A proposal must keep the whole margin; eating into it is not yet a broken promise.
const (
	levelMargin = 0.005 // of the width of a store's limits
	flowMargin  = 0.003 // of a mover's upper limit
)

// concession is the share of its spare authority that a store gives up to the movers that other stores own.
const concession = 0.75

// backup is the manoeuvre that drives one store away from one of its limits. Of the store's own movers, those that push
// towards the limit run as slowly as they may and the rest as fast. The others do the worst that they may.
type backup struct {
	store   int
	side    float64    // +1 guards the upper limit and -1 the lower
	name    string     // of the constraint that it guards
	limits  plant.Band // of the store, up to its ceiling
	speeds  []float64
	demands []float64 // the steady flows at those speeds
	terms   []term
	drift   float64 // flow towards the limit that is in no term, apart from the side flow
	rate    float64 // all flow towards the limit in the end, apart from the side flow
}

// term is a mover that counts for a limit.
type term struct {
	mover   int
	weight  float64 // turns its modelled volume into the worst move towards the limit
	far     bool    // the store is at its far end
	foreign bool    // another store owns it
}

// plan is what each mover may do in one regime, and the backups that follow from it.
type plan struct {
	regime Regime
	// speeds holds a shared mover to what the store that does not own it can bear, and reasons names the limit behind each end.
	speeds  []plant.Band
	reasons [][2]string
	backups [][]backup // by store
}

// Demands returns the steady flows that a paced mover may be asked for, and held at, while running.
func Demands(p *plant.Plant, mover int) plant.Band {
	return p.SafeDemand(mover).Inset(1.5 * flowMargin * p.Movers[mover].Limits.High)
}

// Speeds returns the band to which a mover is kept while running. It is all of 0 to 1 unless the mover is shared.
func Speeds(p *plant.Plant, mover int) plant.Band { return newPlan(p, Running, nil).speeds[mover] }

// allowed returns the flows that backups may ask of a mover.
func allowed(p *plant.Plant, mover int, regime Regime) plant.Band {
	switch {
	case regime == Coasting:
	case !p.Movers[mover].Paced:
		return plant.Band{High: math.Inf(1)}
	case regime == Running:
		return Demands(p, mover)
	case regime == Starting:
		return plant.Band{High: Demands(p, mover).High}
	}
	return plant.Band{}
}

func newPlans(p *plant.Plant) (plans [regimes]plan) {
	for _, regime := range []Regime{Running, WindingDown, Coasting} {
		plans[regime] = newPlan(p, regime, nil)
	}
	// With the same bands, whatever was safe while running is safe when a stop begins.
	plans[Starting] = newPlan(p, Starting, &plans[Running])
	return plans
}

// newPlan goes through the stores from the outside in. Each knows the bands of its own movers, and sets those of the rest.
func newPlan(p *plant.Plant, regime Regime, bands *plan) plan {
	n := len(p.Movers)
	pl := plan{regime, make([]plant.Band, n), make([][2]string, n), make([][]backup, len(p.Stores))}
	for i := range p.Movers {
		switch m := &p.Movers[i]; {
		case bands != nil:
			pl.speeds[i], pl.reasons[i] = bands.speeds[i], bands.reasons[i]
		case regime == Coasting:
		case m.Kind == plant.Timed && regime == WindingDown:
			pl.reasons[i][1] = m.Name + " timer"
		case m.Paced && p.Shared(i):
			flows := allowed(p, i, regime)
			pl.speeds[i] = plant.Band{Low: speedFor(p, i, flows.Low, 1), High: speedFor(p, i, flows.High, -1)}
			pl.reasons[i] = flowNames(m)
		default:
			pl.speeds[i].High = 1
		}
	}
	for _, s := range p.Order {
		for _, side := range []float64{1, -1} {
			// A demand goes on after a stop, so to guard against it would be never to stop.
			if side < 0 && (p.MayEmpty(s) || regime >= WindingDown && p.Stores[s].Demand != plant.Demand{}) {
				continue
			}
			b := pl.newBackup(p, s, side)
			if bands == nil && pl.restrain(p, &b) {
				b = pl.newBackup(p, s, side)
			}
			pl.backups[s] = append(pl.backups[s], b)
		}
	}
	return pl
}

func flowNames(m *plant.Mover) [2]string {
	return [2]string{m.Name + " flow low", m.Name + " flow high"}
}

// snap returns a command that the mover can take, at or above a speed if way is +1, and at or below it if way is -1.
func snap(p *plant.Plant, mover int, speed, way float64) float64 {
	least := p.Movers[mover].MinSpeed
	switch speed = round(speed); {
	case speed == 0 || speed >= least:
		return p.Snap(mover, speed)
	case way > 0 || speed == round(least):
		return least
	}
	return 0
}

// speedFor is snap for the flow of a mover that nothing is coupled to.
func speedFor(p *plant.Plant, mover int, flow, way float64) float64 {
	speeds, flows := make([]float64, len(p.Movers)), make([]float64, len(p.Movers))
	flows[mover] = flow
	p.Speeds(speeds, flows)
	return snap(p, mover, speeds[mover], way)
}

func (pl *plan) newBackup(p *plant.Plant, store int, side float64) backup {
	b := backup{
		store: store, side: side, name: p.Stores[store].Name + " high", drift: -p.Stores[store].Demand.Range.Low,
		limits: plant.Band{Low: p.Stores[store].Limits.Low, High: Ceiling(p, store)},
		speeds: make([]float64, len(p.Movers)), demands: make([]float64, len(p.Movers)),
	}
	if side < 0 {
		b.name, b.drift = p.Stores[store].Name+" low", p.Stores[store].Demand.Range.High
	}
	fast := make([]bool, len(p.Movers))
	for i := range p.Movers {
		m := &p.Movers[i]
		t := term{mover: i, far: m.To == store, foreign: m.Owner != store}
		switch push := b.push(m); {
		case push > 0 && t.foreign && m.Kind == plant.Timed && pl.speeds[i].High > 0:
			b.drift += m.MostFlow(p.Envelope.Gain) // its pulses may come back to back
		case push > 0:
			t.weight = 1 + p.Envelope.Gain
		case push < 0 && (!t.far || !p.MayStarve(i)):
			t.weight = -leastShare(p, i)
		}
		if t.weight != 0 {
			b.terms, fast[i] = append(b.terms, t), t.foreign == (t.weight > 0)
		}
		if b.demands[i] = allowed(p, i, pl.regime).Low; fast[i] {
			b.demands[i] = allowed(p, i, pl.regime).High
		}
	}
	p.Speeds(b.speeds, b.demands)
	for i, speed := range b.speeds {
		switch {
		case fast[i] && p.Shared(i):
			b.speeds[i] = pl.speeds[i].High
		case p.Shared(i):
			b.speeds[i] = pl.speeds[i].Low
		case fast[i]:
			b.speeds[i] = snap(p, i, speed, -1)
		default:
			b.speeds[i] = snap(p, i, speed, 1)
		}
	}
	p.Demands(b.demands, b.speeds)
	b.rate = b.drift
	for _, t := range b.terms {
		b.rate += t.weight * b.demands[t.mover]
	}
	return b
}

// restrain narrows the bands of foreign movers that could overpower a backup, each towards its usual flow. It reports whether it did.
func (pl *plan) restrain(p *plant.Plant, b *backup) bool {
	anchor := func(mover int) float64 {
		if pl.regime >= WindingDown {
			return 0
		}
		return p.Movers[mover].Usual
	}
	worst := b.rate + lastingSideFlow(p, pl.regime)
	usual := worst
	for _, t := range b.terms {
		if t.foreign {
			usual += t.weight * (anchor(t.mover) - b.demands[t.mover])
		}
	}
	if worst <= 0 || usual >= worst {
		return false
	}
	share := concession * max(-usual, 0) / (worst - usual)
	for _, t := range b.terms {
		i := t.mover
		switch flow := anchor(i) + share*(b.demands[i]-anchor(i)); {
		case t.foreign && t.weight > 0:
			pl.speeds[i].High, pl.reasons[i][1] = speedFor(p, i, flow, -1), b.name
		case t.foreign:
			pl.speeds[i].Low, pl.reasons[i][0] = speedFor(p, i, flow, 1), b.name
		}
	}
	return true
}

// lastingSideFlow returns the side flow that can go on for ever.
func lastingSideFlow(p *plant.Plant, regime Regime) float64 {
	if regime >= WindingDown {
		return 0
	}
	return p.Envelope.SideFlow
}

// push returns +1 if a mover drives the store towards the guarded limit, -1 if away from it, and otherwise 0.
func (b *backup) push(m *plant.Mover) float64 { return b.side * m.Sign(b.store) }

// passive reports whether the backup only halts the level, since nothing that can be counted on would bring it back.
func (b *backup) passive(p *plant.Plant) bool { return b.rate == 0 && p.Envelope.SideFlow == 0 }

// Round cuts speeds to five decimals: finer than any analog output, and short in a log.
func Round(speeds []float64) {
	for i, speed := range speeds {
		speeds[i] = round(speed)
	}
}

func round(speed float64) float64 { return math.Round(speed*1e5) / 1e5 }
