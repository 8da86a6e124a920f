package safety

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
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

func (r Regime) stopping() bool { return r >= WindingDown }

// Margins absorb what one-period steps and 12-bit outputs leave out.
// A proposal must keep the whole margin; eating into it is not yet a broken promise.
const (
	levelMargin = 0.005 // of the width of a store's limits
	flowMargin  = 0.003 // of a mover's upper limit
)

// concession is the share of its spare authority that a store gives up to the movers that other stores own.
const concession = 0.75

// plan is what each mover may do in one regime, and the backups that follow from it.
type plan struct {
	plant       *plant.Plant
	regime      Regime
	unavailable model.Set

	// speeds holds a mover to what every store that it reaches can bear, and reasons names the limit behind each end.
	speeds  []plant.Band
	reasons [][2]string
	backups [][]*backup // by zone
}

// RunningFlows returns the steady flows that a paced mover may be asked for, and held at, while running.
func RunningFlows(p *plant.Plant, mover int) plant.Band {
	return p.SafeFlows(mover).Inset(1.5 * flowMargin * p.Movers[mover].Limits.High)
}

// RunningSpeeds returns the band to which each mover is kept while running. For most it is all of 0 to 1.
func RunningSpeeds(p *plant.Plant) []plant.Band { return newPlan(p, Running, 0, nil).speeds }

// allowed returns the flows that backups may ask of a mover.
func allowed(p *plant.Plant, mover int, regime Regime) plant.Band {
	switch {
	case regime == Coasting:
	case !p.Movers[mover].Paced:
		return plant.Band{High: math.Inf(1)}
	case regime == Running:
		return RunningFlows(p, mover)
	case regime == Starting:
		return plant.Band{High: RunningFlows(p, mover).High}
	}
	return plant.Band{}
}

// banded reports whether a mover keeps to a band of speeds, whatever a forecast would allow. A paced one in
// a zone that is not plain does: the band keeps its flow within its limits at any level, since a lag only averages.
func banded(p *plant.Plant, mover int) bool {
	zone := p.ZoneOf(p.Movers[mover].Owner)
	return p.Shared(mover) || p.Movers[mover].Paced && zone != nil && !p.Plain(zone)
}

func newPlans(p *plant.Plant, unavailable model.Set) (plans [regimes]*plan) {
	for _, regime := range []Regime{Running, WindingDown, Coasting} {
		plans[regime] = newPlan(p, regime, unavailable, nil)
	}
	// With the same bands, whatever was safe while running is safe when a stop begins.
	plans[Starting] = newPlan(p, Starting, unavailable, plans[Running])
	return plans
}

// newPlan makes the plan of a regime. It takes the bands of another if it is given one.
func newPlan(p *plant.Plant, regime Regime, unavailable model.Set, bands *plan) *plan {
	pl := &plan{plant: p, regime: regime, unavailable: unavailable}
	if bands == nil {
		pl.setBands()
	} else {
		pl.speeds, pl.reasons = bands.speeds, bands.reasons
	}
	for z := range p.Zones {
		pl.backups = append(pl.backups, pl.newBackups(&p.Zones[z]))
	}
	return pl
}

// setBands goes through the zones from the outside in.
// Each knows the bands of its own movers, and narrows those of the rest.
func (pl *plan) setBands() {
	p := pl.plant
	pl.speeds, pl.reasons = make([]plant.Band, len(p.Movers)), make([][2]string, len(p.Movers))
	for i := range p.Movers {
		m := &p.Movers[i]
		switch {
		case pl.regime == Coasting:
		case pl.unavailable.Has(i):
			pl.reasons[i][1] = m.Name + " unavailable"
		case m.TakesDuration() && pl.regime == WindingDown:
			pl.reasons[i][1] = m.Name + " timer"
		case m.Paced && banded(p, i):
			flows := allowed(p, i, pl.regime)
			pl.speeds[i] = plant.Band{
				Low:  speedFor(p, i, flows.Low, model.Upper),
				High: speedFor(p, i, flows.High, model.Lower),
			}
			pl.reasons[i] = flowNames(m)
		default:
			pl.speeds[i].High = 1
		}
	}
	for z := range p.Zones {
		zone := &p.Zones[z]
		for _, side := range sides {
			if len(zone.Stores) == 1 && pl.guards(zone, side) {
				pl.restrain(zone, side)
			}
		}
	}
}

var sides = []model.Side{model.Upper, model.Lower}

// guards reports whether a zone has a limit to keep on one side.
func (pl *plan) guards(zone *plant.Zone, side model.Side) bool {
	promised := func(s int) bool { return Promises(pl.plant, s, side, pl.regime.stopping()) }
	return slices.ContainsFunc(zone.Stores, promised)
}

// Promises reports whether the projector keeps a store's limit on one side.
//
// Once a run is stopping it keeps none that a demand, an inflow or gravity would go on pushing the store's zone
// towards, since to guard against those would be never to stop.
func Promises(p *plant.Plant, store int, side model.Side, stopping bool) bool {
	zone := p.ZoneOf(store)
	if zone == nil || !hasLimit(p, store, side) {
		return false
	}
	return !stopping || !slices.ContainsFunc(zone.Stores, func(s int) bool {
		if side == model.Lower {
			return p.Stores[s].Demand.Any() || p.Drained(s)
		}
		return fillsByItself(p, zone, s)
	})
}

func hasLimit(p *plant.Plant, store int, side model.Side) bool {
	if side == model.Upper {
		return !p.Stores[store].MaySpill()
	}
	return !p.MayEmpty(store)
}

// fillsByItself reports whether an inflow enters a store, or a drain or an overflow from beyond its zone.
func fillsByItself(p *plant.Plant, zone *plant.Zone, store int) bool {
	drains := func(d plant.Drain) bool { return d.To == store && !slices.Contains(zone.Stores, d.From) }
	spills := func(s plant.Store) bool { return s.MaySpill() && s.OverflowTo == store }
	return p.Stores[store].Inflow.Any() || slices.ContainsFunc(p.Drains, drains) ||
		slices.ContainsFunc(p.Stores, spills)
}

// restrain narrows the bands of the foreign movers that could overpower the backup of a zone of one store.
//
// With each at its usual flow, the backup has some strength to spare. Each may go from there towards its worst
// flow by the same share of the way, which is chosen so that together they take the concession of that strength.
func (pl *plan) restrain(zone *plant.Zone, side model.Side) {
	p := pl.plant
	anchor := func(mover int) float64 {
		if pl.regime.stopping() {
			return 0
		}
		return p.Movers[mover].Usual
	}
	// A store that can only do its best against its own load is not allowed to ask more of its neighbours for that.
	shortfall := func(b *backup) float64 {
		load := b.load(p)
		return b.drift() + pl.lastingSideFlow() - (load.Range.High - load.Usual)
	}
	b := pl.newBackup(zone, side, nil)
	if shortfall(b) <= 0 {
		return
	}
	pl.finish(b, nil, false) // a band must suit a pump that stands by, too
	worst := shortfall(b)
	usual := worst
	for _, i := range b.foreign {
		usual += b.Push[i] * (anchor(i) - b.trend.Flows[i])
	}
	if usual >= worst {
		return
	}
	share := concession * max(-usual, 0) / (worst - usual)
	for _, i := range b.foreign {
		flow := anchor(i) + share*(b.flows[i]-anchor(i))
		switch {
		case pl.unavailable.Has(i):
		case b.Push[i] > 0:
			pl.speeds[i].High, pl.reasons[i][1] = speedFor(p, i, flow, model.Lower), b.name()
		default:
			pl.speeds[i].Low, pl.reasons[i][0] = speedFor(p, i, flow, model.Upper), b.name()
		}
	}
}

// lastingSideFlow returns the side flow that can go on for ever.
func (pl *plan) lastingSideFlow() float64 {
	if pl.regime.stopping() {
		return 0
	}
	return pl.plant.Envelope.SideFlow
}

// sideVolume returns what the side flow can add up to.
// How much of its bound has gone since the stop request is unknown, so all of it is taken to be still to come.
func (pl *plan) sideVolume() float64 {
	if pl.regime.stopping() {
		return pl.plant.Envelope.SideVolume
	}
	return math.Inf(1)
}

func flowNames(m *plant.Mover) [2]string {
	return [2]string{m.Name + " flow low", m.Name + " flow high"}
}

// snap returns a command that the mover can take, at a speed or to one side of it.
func snap(p *plant.Plant, mover int, speed float64, side model.Side) float64 {
	least := p.Movers[mover].MinSpeed
	speed = round(speed)
	switch {
	case speed == 0 || speed >= least:
		return p.Snap(mover, speed)
	case side == model.Upper || speed == round(least):
		return least
	}
	return 0
}

// speedFor is snap for the flow of a mover that runs alone.
func speedFor(p *plant.Plant, mover int, flow float64, side model.Side) float64 {
	speeds, flows := make([]float64, len(p.Movers)), make([]float64, len(p.Movers))
	flows[mover] = flow
	p.Speeds(speeds, flows)
	return snap(p, mover, speeds[mover], side)
}

// Round cuts speeds to five decimals: finer than any analog output, and short in a log.
func Round(speeds []float64) {
	for i, speed := range speeds {
		speeds[i] = round(speed)
	}
}

func round(speed float64) float64 { return math.Round(speed*1e5) / 1e5 }
