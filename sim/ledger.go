package sim

import "github.com/flyball-control/flyball/plant"

// The weights in a mover's utility.
const (
	marginWeight = 20    // of a second at a whole capacity outside the ideal band
	energyWeight = 0.001 // of a second at full power
	demandWeight = 4     // of a litre short
)

// Ledger adds up what happens to a process between two decisions.
type Ledger struct {
	Stores []StoreLedger
	Movers []MoverLedger

	Process *Process
}

// StoreLedger is a store's sums. Its volumes are as in model.StoreState.
type StoreLedger struct {
	Margin                           float64 // weighted time and depth outside the ideal band
	Asked, Delivered, Short, Spilled float64

	level float64 // at the start of the next step
}

// MoverLedger is a mover's sums.
type MoverLedger struct {
	Carried float64 // if it had the material
	Energy  float64 // kJ
}

// NewLedger returns an empty ledger.
func NewLedger(process *Process) *Ledger {
	l := &Ledger{make([]StoreLedger, len(process.Stores)), make([]MoverLedger, len(process.Movers)), process}
	l.Clear()
	return l
}

// Clear begins the next interval.
func (l *Ledger) Clear() {
	clear(l.Movers)
	for s := range l.Stores {
		l.Stores[s] = StoreLedger{level: l.Process.Stores[s].Level}
	}
}

// Add takes the step that the process has just made.
func (l *Ledger) Add() {
	p, dt := l.Process.Plant(), plant.Period/float64(l.Process.substeps)
	for s := range l.Stores {
		sums, store, state := &l.Stores[s], &p.Stores[s], &l.Process.Stores[s]
		outside := max(store.Ideal.Low-sums.level, sums.level-store.Ideal.High)
		if outside > 0 {
			sums.Margin += marginWeight * dt * outside / store.Capacity
		}
		sums.Asked += state.Demand * dt
		sums.Delivered += state.Delivered
		sums.Short += state.Short
		sums.Spilled += state.Spilled
		sums.level = state.Level
	}
	for i := range l.Movers {
		state := &l.Process.Movers[i]
		l.Movers[i].Carried += state.Flow * dt
		l.Movers[i].Energy += p.Movers[i].PowerAt(state.Speed, state.Flow) * dt
	}
}

// Utility returns how well a mover has done, from 0 to 3: a part for the store that it draws on,
// one for its energy, and one for the store that it fills or, if that has a demand, for meeting it.
func (l *Ledger) Utility(mover int) float64 {
	p := l.Process.Plant()
	m, utility := &p.Movers[mover], 0.0
	var from, energy, to float64
	if m.From != plant.Outside {
		from = l.Stores[m.From].Margin
	}
	full := m.PowerAt(1, m.Gain)
	if full > 0 {
		energy = energyWeight * l.Movers[mover].Energy / full
	}
	if m.To != plant.Outside {
		to = l.Stores[m.To].Margin
		if p.Stores[m.To].Demand.Any() {
			to = demandWeight * l.Stores[m.To].Short
		}
	}
	for _, cost := range [...]float64{from, energy, to} {
		utility += 1 / (1 + cost)
	}
	return utility
}

// Hold begins an interval, and takes the process through it with some commands and no controller.
func (l *Ledger) Hold(commands []float64) {
	l.Clear()
	l.Process.Trigger()
	for range l.Process.Plant().DecisionEvery * l.Process.substeps {
		l.Process.Substep(commands)
		l.Add()
	}
}
