package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
)

// clock writes a number of steps as m:ss or h:mm:ss.
func clock(steps int) string {
	s := int(float64(steps) * plant.Period)
	if s < 3600 {
		return fmt.Sprintf("%d:%02d", s/60, s%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func seconds(steps int) string { return fmt.Sprintf("%v s", float64(steps)*plant.Period) }

// rounded writes a value with the decimals that give a quantity of the given size four digits.
func rounded(value, size float64) string {
	decimals := 0
	for bound := 1000.0; math.Abs(size) < bound && decimals < 6; bound /= 10 {
		decimals++
	}
	if math.Abs(value) < math.Pow10(-decimals)/2 { // or it would be written -0
		value = 0
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// digits writes a value with up to four digits, or all those before the point.
func digits(value float64) string { return plant.Gauge{}.Format(value) }

// plusMinus writes an estimate with three digits, and its 95% band.
func plusMinus(e ekf.Estimate) string {
	return rounded(e.Value, 10*e.Value) + " ± " + rounded(e.Reach(), 10*e.Value)
}
