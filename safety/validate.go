package safety

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/fieldbus"
)

// Patience is the number of bad scans in a row after which a signal is lost. Fewer are bridged.
const Patience = 3

// speedTolerance is how far a drive's speed signal may be from its command, beyond ramps and noise.
const speedTolerance = 0.05

// Unwired stands for a signal that a site does not have.
const Unwired = -1

// Signals says which of a scan's samples measure what.
type Signals struct {
	Level []int // by store
	Speed []int // by mover, or Unwired
	Power []int // by mover, or Unwired

	// FrozenAfter is, by store, how many identical level readings in a row are a fault during a run. 0 allows any.
	FrozenAfter []int
}

// Validator judges each scan's samples against what the plant can physically do, and feeds the good ones to the belief.
type Validator struct {
	BadFor   []int               `json:"bad_for"`  // by sample: scans in a row
	LastRaw  []uint64            `json:"last_raw"` // by store
	SameFor  []int               `json:"same_for"` // by store: scans in a row
	Expected [][Patience]float64 `json:"expected"` // by mover: the modelled speed in the latest scans

	signals Signals
	belief  *Belief
}

// NewValidator returns a validator for scans of so many samples.
func NewValidator(belief *Belief, signals Signals, samples int) *Validator {
	return &Validator{
		BadFor:  make([]int, samples),
		LastRaw: make([]uint64, len(signals.Level)), SameFor: make([]int, len(signals.Level)),
		Expected: make([][Patience]float64, len(signals.Speed)),
		signals:  signals, belief: belief,
	}
}

// Validate fills checked with the quality of each sample. Outside a run other hands
// may work the plant, so nothing is called frozen and a level that insists is believed.
func (v *Validator) Validate(samples []fieldbus.Sample, checked []fieldbus.Quality, inRun bool) {
	for k, sample := range samples {
		checked[k] = sample.Quality
		if sample.Quality == fieldbus.Good && (math.IsNaN(sample.Value) || math.IsInf(sample.Value, 0)) {
			checked[k] = fieldbus.Implausible
		}
	}
	for s, k := range v.signals.Level {
		if checked[k] == fieldbus.Good {
			checked[k] = v.level(s, samples[k], inRun)
		}
	}
	for i, k := range v.signals.Speed {
		expected := &v.Expected[i]
		copy(expected[1:], expected[:])
		expected[0] = v.belief.Model.Movers[i].Speed
		if k != Unwired && checked[k] == fieldbus.Good {
			slack := speedTolerance + 5*v.belief.Model.Plant().Movers[i].DriveNoise
			if speed := samples[k].Value; speed < slices.Min(expected[:])-slack || speed > slices.Max(expected[:])+slack {
				checked[k] = fieldbus.Implausible
			}
		}
	}
	for k, quality := range checked {
		if v.BadFor[k] = min(v.BadFor[k]+1, Patience); quality == fieldbus.Good {
			v.BadFor[k] = 0
		}
	}
}

func (v *Validator) level(store int, sample fieldbus.Sample, inRun bool) fieldbus.Quality {
	// An empty store reads a steady zero. A wire that reads zero fails the next test once the store should be filling.
	if v.SameFor[store]++; sample.Raw != v.LastRaw[store] || sample.Value <= 0 || !inRun {
		v.SameFor[store] = 1
	}
	v.LastRaw[store] = sample.Raw
	if limit := v.signals.FrozenAfter[store]; limit > 0 && v.SameFor[store] >= limit {
		return fieldbus.Frozen
	}
	if !inRun && v.Lost(v.signals.Level[store]) {
		v.belief.Forget(store)
	}
	if !v.belief.Observe(store, sample.Value) {
		return fieldbus.Implausible
	}
	return fieldbus.Good
}

// Lost reports whether a sample has been bad for too long to bridge.
func (v *Validator) Lost(sample int) bool { return v.BadFor[sample] >= Patience }
