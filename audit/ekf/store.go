package ekf

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// An inflow drifts, and may step. Sizes are shares of the largest inflow.
const (
	inflowDrift = 0.005 // the most that it drifts in a step
	inflowStep  = 0.05  // how far it may move in each step while the level surprises the filter, or is lost
	// A level surprises the filter when about surpriseWindow innovations in a row average over surpriseBound sigmas.
	surpriseWindow, surpriseBound = 10, 1.0
	// inflowBalance is levelDoubt for a store with an inflow, which takes up most errors of the balance itself.
	inflowBalance = 0.005
)

// loadStores hands the estimates of the stores and the drains to the model.
func (f *filter) loadStores() {
	for s := range f.stores {
		store, at, state := &f.plant.Stores[s], &f.stores[s], &f.model.Stores[s]
		state.Level = f.x[at.level]
		state.Side = f.x[at.side.state]
		if store.Inflow.Any() {
			state.Inflow = f.x[at.inflow]
		}
		if !f.continuous {
			f.stock[s] = plant.Band{Low: max(0, state.Level-3*f.sigma(at.level)), High: state.Level}
		}
	}
	for k, at := range f.drains {
		f.model.Drains[k].Gain = 1 + f.x[at.gain.state]
	}
}

// disturb takes the part of a store's step that no mover or drain has a share in.
func (f *filter) disturb(s int) {
	store, at := &f.plant.Stores[s], &f.stores[s]
	f.slope(at.level, at.side.state, plant.Period)
	f.wander(at.side)
	sensor := store.NoiseAt(f.x[at.level])
	if !store.Inflow.Any() {
		f.noise[at.level] = levelDoubt * sensor
		return
	}
	f.noise[at.level] = inflowBalance * sensor
	f.slope(at.level, at.inflow, plant.Period)

	// In a large store a step takes minutes to show. A slower drift then follows it as soon as it can be seen,
	// with the level no more than about two sigmas off meanwhile.
	most := store.Inflow.Range.High
	f.noise[at.inflow] = min(inflowDrift*most, square(most/4)*plant.Period/sensor)
	if math.Abs(f.surprise[s]) > surpriseBound || f.unread[s] > surpriseWindow {
		f.noise[at.inflow] = inflowStep * most
		// The step came some time ago. The level makes up for that, or else the inflow would overshoot to do so.
		f.noise[at.level] = sensor
	}
}

// openDrain works out how the volume that a drain carries in this step depends on the old state.
func (f *filter) openDrain(k int, levels []float64) {
	d, at := &f.plant.Drains[k], &f.drains[k]
	gain := f.model.Drains[k].Gain
	volume := f.plant.DrainFlow(k, levels, levels) * plant.Period
	f.x[at.volume] = gain * volume
	f.slope(at.volume, at.volume, 0)
	f.slope(at.volume, at.gain.state, volume)
	for _, s := range [...]int{d.From, d.To} {
		if s == plant.Outside {
			continue
		}
		// The law is infinitely steep where the head vanishes, so its slope is taken across the sensor's noise.
		level := levels[s]
		reach := f.plant.Stores[s].NoiseAt(level)
		levels[s] = level + reach
		above := f.plant.DrainFlow(k, levels, levels) * plant.Period
		levels[s] = level - reach
		below := f.plant.DrainFlow(k, levels, levels) * plant.Period
		levels[s] = level

		// No step does more than even out two levels.
		perLevel := plant.Band{Low: -0.5, High: 0.5}.Clamp(gain * (above - below) / (2 * reach))
		f.slope(at.volume, f.stores[s].level, perLevel)
		f.doubt(at.volume, above+below-2*volume)
	}
}

// closeDrain passes the doubt about a drain's volume on to the stores at its ends.
func (f *filter) closeDrain(k int) {
	d, at := &f.plant.Drains[k], &f.drains[k]
	f.slope(f.stores[d.From].level, at.volume, -1)
	if d.To != plant.Outside {
		f.slope(f.stores[d.To].level, at.volume, 1)
	}
	f.wander(at.gain)
}

// spill passes the doubt about a store that is running over on to where the overflow goes.
func (f *filter) spill(s int) {
	spilled := f.model.Stores[s].Spilled
	if spilled == 0 {
		return
	}
	store, level := &f.plant.Stores[s], f.stores[s].level
	into := store.SpillsInto()
	if into != plant.Outside {
		f.slope(f.stores[into].level, level, 1)
		f.doubt(f.stores[into].level, spilled/2)
	}
	f.slope(level, level, 0)
	// It may have stopped running over, and the readings must be able to say so.
	f.doubt(level, math.Hypot(spilled, store.NoiseAt(store.Capacity)/2))
}
