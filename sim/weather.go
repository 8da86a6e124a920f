package sim

import (
	"math"
	"math/rand/v2"

	"github.com/flyball-control/flyball/plant"
)

// weather is one store's inflow: a daily swing about the usual flow, and storms on top of it.
// Time is cut into spells, and about half of them have a storm.
type weather struct {
	store        int
	usual, swing float64
	within       plant.Band
	peakAt       float64 // seconds into the day
	spellSeconds float64
	rng          *rand.Rand

	spellEnd             float64
	stormStart, stormEnd float64
	stormPeak            float64
}

// newWeather returns an inflow that stays within its range, and never exceeds a flow.
func newWeather(p *plant.Plant, store int, most float64, rng *rand.Rand) *weather {
	inflow := p.Stores[store].Inflow
	within := plant.Band{Low: min(inflow.Range.Low, most), High: most}
	usual := within.Clamp(inflow.Usual)
	return &weather{
		store: store, usual: usual, within: within, rng: rng,
		swing:        min(usual/2, usual-within.Low, within.High-usual),
		peakAt:       Day * rng.Float64(),
		spellSeconds: RunSeconds(p) / 2,
	}
}

// at returns the inflow at a time, which must not go back.
func (w *weather) at(now float64) float64 {
	for now >= w.spellEnd {
		w.beginSpell()
	}
	flow := w.usual + w.swing*math.Cos(2*math.Pi*(now-w.peakAt)/Day)
	if now > w.stormStart && now < w.stormEnd {
		strength := math.Sin(math.Pi * (now - w.stormStart) / (w.stormEnd - w.stormStart))
		flow += strength * max(w.stormPeak-flow, 0)
	}
	return w.within.Clamp(flow)
}

func (w *weather) beginSpell() {
	if w.rng.IntN(2) == 0 {
		seconds := between(w.rng, 0.3, 0.8) * w.spellSeconds
		w.stormStart = w.spellEnd + between(w.rng, 0, w.spellSeconds-seconds)
		w.stormEnd = w.stormStart + seconds
		w.stormPeak = w.usual + between(w.rng, 0.5, 1)*(w.within.High-w.usual)
	}
	w.spellEnd += w.spellSeconds
}

// clog is what gathers in one centrifugal pump. After one start in three the pump loses flow steadily,
// up to the envelope's share. A stop clears it.
type clog struct {
	mover   int
	most    float64    // share of the flow
	seconds plant.Band // that it takes to lose that much
	rng     *rand.Rand

	turning    bool
	lost, rate float64 // share of the flow, and that in a second
}

func newClog(p *plant.Plant, mover int, rng *rand.Rand) *clog {
	seconds := plant.Band{Low: RunSeconds(p) / 8, High: RunSeconds(p) / 2}
	return &clog{mover: mover, most: p.Envelope.Clogging, seconds: seconds, rng: rng}
}

// step returns the share of its flow that the pump has lost after some more seconds.
func (c *clog) step(turning bool, seconds float64) float64 {
	switch {
	case !turning:
		c.lost, c.rate = 0, 0
	case !c.turning && c.rng.IntN(3) == 0:
		c.rate = c.most / between(c.rng, c.seconds.Low, c.seconds.High)
	}
	c.turning = turning
	c.lost = min(c.lost+c.rate*seconds, c.most)
	return c.lost
}

func between(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }
