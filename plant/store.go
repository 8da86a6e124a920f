package plant

import "sort"

// Store is a tank, a wet well or a silo.
type Store struct {
	Name     string
	Capacity float64
	Limits   Band // must hold from start to stop; a lower limit of 0 lets the store run empty
	Ideal    Band
	Setpoint float64
	// Floats says that the file gives no setpoint. Setpoint is then where the level settles while the others are held.
	Floats bool

	Shape     Shape   // nil if only its volume is known
	Elevation float64 // of its floor, above the site's datum
	Gauge     Gauge   // of its level, as the plant file has it

	// One sigma of a level reading, and the largest error of one. Both are volumes, at the setpoint.
	LevelNoise, LevelError float64
	// The same in metres, or 0 unless the file gives levels as heights. As volumes they then change with the level.
	HeightNoise, HeightError float64

	Demand   Disturbance // leaves for as long as there is material
	Inflow   Disturbance
	RefillAt float64 // above 0, the store is a source, and is refilled when it falls to this level

	// Overflows says that the file names where an overflow goes: into the store OverflowTo, or Outside.
	Overflows  bool
	OverflowTo int
}

// Disturbance is a flow that goes on whatever the controller does. The zero value is none.
type Disturbance struct {
	Usual float64
	Range Band // part of the envelope: the flow may be anywhere in it, and change at any time
}

// Any reports whether there is such a flow.
func (d Disturbance) Any() bool { return d != Disturbance{} }

// Source reports whether something else keeps the store from running empty. It then has no limits to keep.
func (s *Store) Source() bool { return s.RefillAt > 0 }

// MaySpill reports whether the store is built to run over, as behind a weir. It then has no upper limit to keep.
func (s *Store) MaySpill() bool { return s.Overflows && s.Limits.High >= s.Capacity }

// SpillsInto returns the store that takes what runs over, or Outside.
func (s *Store) SpillsInto() int {
	if !s.Overflows {
		return Outside
	}
	return s.OverflowTo
}

// Reading returns the level that a sensor's reading stands for. Water stands above the crest while it runs over,
// so for a store that something else fills, or that has an overflow, any reading above the brim says that it is full.
func (s *Store) Reading(level float64) float64 {
	if s.Overflows || s.Inflow.Any() {
		return min(level, s.Capacity)
	}
	return level
}

// Surface returns the elevation of the liquid's surface at a level. The store must have a shape.
func (s *Store) Surface(level float64) float64 { return s.Elevation + s.Shape.Height(level) }

// NoiseAt returns one sigma of a reading at a level.
func (s *Store) NoiseAt(level float64) float64 {
	if s.HeightNoise == 0 {
		return s.LevelNoise
	}
	return s.Shape.around(level, s.HeightNoise).Width() / 2
}

// Around returns the true levels that a reading may stand for.
func (s *Store) Around(reading float64) Band {
	if s.HeightError == 0 {
		return Band{reading - s.LevelError, reading + s.LevelError}
	}
	return s.Shape.around(reading, s.HeightError)
}

// Shape is a strapping table: the volume that a store holds at some heights above its floor, both rising.
// Straight lines join its rows, and go on beyond its ends.
type Shape []Strap

// Strap is one row of a strapping table.
type Strap struct{ Height, Volume float64 }

// Volume returns what the store holds at a height.
func (s Shape) Volume(height float64) float64 {
	k := sort.Search(len(s)-2, func(k int) bool { return s[k+1].Height >= height })
	below, above := s[k], s[k+1]
	return below.Volume + (height-below.Height)*(above.Volume-below.Volume)/(above.Height-below.Height)
}

// Height is the inverse of Volume.
func (s Shape) Height(volume float64) float64 {
	k := sort.Search(len(s)-2, func(k int) bool { return s[k+1].Volume >= volume })
	below, above := s[k], s[k+1]
	return below.Height + (volume-below.Volume)*(above.Height-below.Height)/(above.Volume-below.Volume)
}

// Brim returns the last row, at which the store overflows.
func (s Shape) Brim() Strap { return s[len(s)-1] }

// around returns the volumes within so many metres of a volume's height.
func (s Shape) around(volume, metres float64) Band {
	height := s.Height(volume)
	return Band{s.Volume(height - metres), s.Volume(height + metres)}
}
