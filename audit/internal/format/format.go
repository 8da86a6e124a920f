// Package format writes times and numbers as verdicts and reports show them.
package format

import (
	"fmt"
	"math"
	"strconv"

	"github.com/flyball-control/flyball/plant"
)

// Clock writes a number of steps as m:ss or h:mm:ss.
func Clock(steps int) string {
	s := int(float64(steps) * plant.Period)
	if s < 3600 {
		return fmt.Sprintf("%d:%02d", s/60, s%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

// Count writes a number with its noun, in the plural if need be.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Seconds writes a number of steps in seconds.
func Seconds(steps int) string { return fmt.Sprintf("%v s", float64(steps)*plant.Period) }

// Rounded writes a value with the decimals that give a quantity of the given size four digits.
func Rounded(value, size float64) string {
	decimals := 0
	for bound := 1000.0; math.Abs(size) < bound && decimals < 6; bound /= 10 {
		decimals++
	}
	if math.Abs(value) < math.Pow10(-decimals)/2 { // or it would be written -0
		value = 0
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
