package safety

import (
	"math"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
)

// Patience is the number of bad scans in a row after which a signal is lost. Fewer are bridged.
const Patience = 3

const (
	// speedTolerance is how far a drive's speed signal may be from its command, beyond ramps and noise.
	speedTolerance = 0.05
	// powerFloor is the share of a drive's full power by which its signal may be off at any speed.
	powerFloor = 0.02
)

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

// Charge says who moves the plant, and so what its signals may do.
type Charge int

// The charges.
const (
	// InRun holds every signal to what our commands explain.
	InRun Charge = iota
	// BetweenRuns allows for other hands: nothing is called frozen, and a level that insists is believed.
	BetweenRuns
	// Elsewhere is a plant that something else runs. Only the drivers' judgement counts.
	Elsewhere
)

// Validator judges each scan's samples against what the plant can physically do, and feeds the good ones to the belief.
type Validator struct {
	BadFor []int          `json:"bad_for"` // by sample: scans in a row
	OddFor []int          `json:"odd_for"` // by sample: how many of those were implausible
	Levels []LevelSensor  `json:"levels"`  // by store
	Drives []driveSignals `json:"drives"`  // by mover

	signals Signals
	belief  *Belief
}

// LevelSensor is what is remembered of a level's readings.
type LevelSensor struct {
	Raw     uint64  `json:"raw"`
	Value   float64 `json:"value"`
	SameFor int     `json:"same_for"` // scans in a row, in a run
	// Dead is what was found wrong with this raw value, or Good. It stands until the
	// value changes, so that a failed sensor is not believed only because it insists.
	Dead fieldbus.Quality `json:"dead"`
}

// driveSignals holds what a drive should have shown in the latest scans. Its signals are filtered, and so may be that old.
type driveSignals struct {
	Speed [Patience]plant.Band `json:"speed"`
	Power [Patience]plant.Band `json:"power"`
}

// NewValidator returns a validator for scans of so many samples.
func NewValidator(belief *Belief, signals Signals, samples int) *Validator {
	v := &Validator{
		BadFor: make([]int, samples), OddFor: make([]int, samples), Levels: make([]LevelSensor, len(signals.Level)), Drives: make([]driveSignals, len(signals.Speed)),
		signals: signals, belief: belief,
	}
	for s := range v.Levels {
		v.Levels[s].Dead = fieldbus.Good
	}
	return v
}

// Validate fills checked with the quality of each sample.
func (v *Validator) Validate(samples []fieldbus.Sample, checked []fieldbus.Quality, charge Charge) {
	for k, sample := range samples {
		checked[k] = sample.Quality
		if sample.Quality == fieldbus.Good && (math.IsNaN(sample.Value) || math.IsInf(sample.Value, 0)) {
			checked[k] = fieldbus.NoData
		}
	}
	for s, k := range v.signals.Level {
		if checked[k] == fieldbus.Good {
			checked[k] = v.level(s, samples[k], charge)
		}
	}
	for i := range v.Drives {
		if charge != Elsewhere {
			v.drive(i, samples, checked)
		}
	}
	for k, quality := range checked {
		if v.BadFor[k] = min(v.BadFor[k]+1, Patience); quality == fieldbus.Good {
			v.BadFor[k], v.OddFor[k] = 0, 0
		} else if quality == fieldbus.Implausible {
			v.OddFor[k] = min(v.OddFor[k]+1, Patience)
		}
	}
}

func (v *Validator) level(store int, sample fieldbus.Sample, charge Charge) fieldbus.Quality {
	sensor, p := &v.Levels[store], v.belief.Model.Plant()
	// However fast other hands drain a store, it is nearly empty before it is empty.
	fell := sample.Value <= 0 && sensor.Value > max(2*p.Envelope.LevelError, p.Stores[store].Capacity/10)
	if sample.Raw != sensor.Raw {
		*sensor = LevelSensor{Raw: sample.Raw, Dead: fieldbus.Good}
	}
	if sensor.Value = sample.Value; fell && charge != InRun {
		sensor.Dead = fieldbus.BrokenWire
	}
	// An empty store reads a steady zero. A wire that reads zero fails the last test once the store should be filling.
	if sensor.SameFor++; sample.Value <= 0 || charge != InRun {
		sensor.SameFor = 1
	}
	if limit := v.signals.FrozenAfter[store]; limit > 0 && sensor.SameFor >= limit {
		sensor.Dead = fieldbus.Frozen
	}
	if sensor.Dead != fieldbus.Good {
		return sensor.Dead
	}
	if charge == Elsewhere || charge == BetweenRuns && v.Lost(v.signals.Level[store]) {
		v.belief.Forget(store)
	}
	switch {
	case v.belief.Observe(store, sample.Value):
		return fieldbus.Good
	case sample.Value <= 0 && charge == InRun:
		sensor.Dead = fieldbus.BrokenWire
		return sensor.Dead
	}
	return fieldbus.Implausible
}

// drive marks the signals of a mover that disagree with its command. A timed mover's change between two scans.
func (v *Validator) drive(mover int, samples []fieldbus.Sample, checked []fieldbus.Quality) {
	p, expected := v.belief.Model.Plant(), &v.Drives[mover]
	m, speedAt, powerAt := &p.Movers[mover], v.signals.Speed[mover], v.signals.Power[mover]
	if m.Kind == plant.Timed || speedAt == Unwired && powerAt == Unwired {
		return
	}
	speed, flow := v.belief.Drive(mover)
	slack := speedTolerance + 5*m.DriveNoise
	if band := widest(&expected.Speed, speed).Inset(-slack); speedAt != Unwired && checked[speedAt] == fieldbus.Good && !band.Contains(samples[speedAt].Value) {
		checked[speedAt] = fieldbus.Implausible
	}

	full, share := m.PowerAt(1, m.Gain), p.Envelope.Power+5*m.DriveNoise
	power := plant.Band{Low: m.PowerAt(speed.Low, flow.Low) * (1 - share), High: m.PowerAt(speed.High, flow.High) * (1 + share)}
	switch band := widest(&expected.Power, power).Inset(-powerFloor * full); {
	case powerAt == Unwired || full == 0 || checked[powerAt] != fieldbus.Good || band.Contains(samples[powerAt].Value):
	case samples[powerAt].Value <= 0: // a voltage signal has no other way to show it
		checked[powerAt] = fieldbus.BrokenWire
	default:
		checked[powerAt] = fieldbus.Implausible
	}
}

// widest adds a band to the latest ones, and returns the band that holds them all.
func widest(latest *[Patience]plant.Band, band plant.Band) plant.Band {
	copy(latest[1:], latest[:])
	latest[0] = band
	for _, b := range latest[1:] {
		band = plant.Band{Low: min(band.Low, b.Low), High: max(band.High, b.High)}
	}
	return band
}

// Lost reports whether a sample has been bad for too long to bridge.
func (v *Validator) Lost(sample int) bool { return v.BadFor[sample] >= Patience }

// Disagrees reports whether a signal has been implausible for too long to bridge. Scans in which it was not there do not count.
func (v *Validator) Disagrees(sample int) bool {
	return sample != Unwired && v.OddFor[sample] >= Patience
}
