// Package svg holds what the report's charts and the tool's figures share: paths, and the ticks of an axis.
package svg

import (
	"fmt"
	"math"
	"strconv"
)

// Pen writes a path in relative moves, which are the shortest. The zero value is lifted and has drawn nothing.
type Pen struct {
	path []byte
	x, y int
	down bool
}

// To draws a line to a point or, if the pen was lifted, puts it down there.
func (p *Pen) To(x, y int) {
	if p.down {
		p.path = strconv.AppendInt(append(p.path, ' '), int64(x-p.x), 10)
		p.path = strconv.AppendInt(append(p.path, ' '), int64(y-p.y), 10)
	} else {
		p.path = fmt.Appendf(p.path, "M%d %dl0 0", x, y) // the empty stroke makes a lone point show
	}
	p.x, p.y = x, y
	p.down = true
}

// Lift breaks the line.
func (p *Pen) Lift() { p.down = false }

// Path returns what has been drawn, for a path's d attribute.
func (p *Pen) Path() string { return string(p.path) }

// Tick is a labelled position along an axis.
type Tick struct {
	At    int
	Label string
}

// Label writes a value for a tick.
func Label(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

// RoundValues returns up to ten evenly spaced round numbers from low to high, no closer together than gap.
func RoundValues(low, high, gap float64) (values []float64) {
	every := RoundStep(gap)
	for k := range 10 {
		value := (math.Ceil(low/every) + float64(k)) * every
		if low <= value && value <= high {
			values = append(values, value)
		}
	}
	return values
}

// RoundStep returns the least of 1, 2, 5, 10, 20… times a power of ten that is no less than x.
func RoundStep(x float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(x)))
	for _, digit := range []float64{1, 2, 5} {
		if digit*decade >= x {
			return digit * decade
		}
	}
	return 10 * decade
}
