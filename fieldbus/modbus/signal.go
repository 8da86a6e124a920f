package modbus

import (
	"math"

	"github.com/flyball-control/flyball/fieldbus"
)

// The coding of a Wago analog word.
const (
	inputValue  = 0x7FF8 // the mask of the twelve bits, and so also full scale
	inputFault  = 0x0003
	inputSign   = 0x8000
	outputScale = 0x7FFF
)

// sample takes an input tag from the input image.
func (im Image) sample(t fieldbus.Tag, words []uint16) fieldbus.Sample {
	register, bit := im.Locate(t)
	raw := words[register]
	if t.Area.IsBit() {
		on := raw >> bit & 1
		return fieldbus.Sample{Raw: uint64(on), Value: float64(on), Quality: fieldbus.Good}
	}
	fraction := float64(raw&inputValue) / inputValue
	quality := fieldbus.Good
	switch {
	case raw&inputSign != 0:
		// No module here has negative values, and masking one would make it nearly full scale.
		fraction = 0
		quality = fieldbus.BrokenWire
	case raw&inputFault == 0:
	case fraction < 0.5: // modules differ in which bits mean what, but all pin the value to the end that was passed
		quality = fieldbus.BrokenWire
	default:
		quality = fieldbus.OverRange
	}
	return fieldbus.Sample{Raw: uint64(raw), Value: t.Scale(fraction), Quality: quality}
}

// outputs returns the whole output image. A channel with no tag, or with NaN for a value, is zero.
func (im Image) outputs(tags []fieldbus.Tag, values []float64) []uint16 {
	words := make([]uint16, im.OutputRegisters())
	for i, t := range tags {
		register, bit := im.Locate(t)
		if !t.Area.IsBit() {
			words[register] = uint16(math.Round(t.Fraction(values[i]) * outputScale))
		} else if values[i] >= 0.5 {
			words[register] |= 1 << bit
		}
	}
	return words
}
