// Package fieldbus names the signals of a plant, free of any I/O.
//
// A tag is one signal at one address of a device. Its raw value is what crosses
// the wire, and its scaled value is in the plant's units. A sample is one
// reading of an input tag, and its quality says whether it may be used.
// The drivers are in the packages below this one.
package fieldbus

import (
	"errors"
	"math"
)

// ErrOutputsDropped says that a device has let go of its outputs, because its
// watchdog expired or it lost power. A driver that returns it has written
// nothing but safe values, and the caller must not resume a run by itself.
var ErrOutputsDropped = errors.New("the device dropped its outputs")

// Area is the part of a device's process image that holds a tag.
type Area string

// The areas, as a site file spells them.
const (
	InputWord  Area = "input-word"
	InputBit   Area = "input-bit"
	OutputWord Area = "output-word"
	OutputBit  Area = "output-bit"
)

// IsOutput reports whether the controller writes the area.
func (a Area) IsOutput() bool { return a == OutputWord || a == OutputBit }

// IsBit reports whether the area holds on/off signals, whose values are 0 and 1.
func (a Area) IsBit() bool { return a == InputBit || a == OutputBit }

// Tag is one signal.
type Tag struct {
	Name    string
	Area    Area
	Address uint16 // as on the wire, counted from 0
	Unit    string

	// Low and High are the scaled values at the two ends of a word's signal, such as 4 mA and 20 mA.
	Low, High float64
}

// Scale returns the value of a word that stands at the given fraction of its signal.
// It keeps six digits of the span, far more than a converter has, so that logs hold short decimals.
func (t Tag) Scale(fraction float64) float64 {
	span := t.High - t.Low
	perUnit := math.Pow10(max(0, 5-int(math.Floor(math.Log10(math.Abs(span))))))
	return math.Round((t.Low+fraction*span)*perUnit) / perUnit
}

// Fraction is the inverse of Scale, held between 0 and 1. NaN gives 0.
func (t Tag) Fraction(value float64) float64 {
	if fraction := (value - t.Low) / (t.High - t.Low); fraction > 0 {
		return min(fraction, 1)
	}
	return 0
}
