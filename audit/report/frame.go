package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/flyball-control/flyball/internal/svg"
	"github.com/flyball-control/flyball/plant"
)

// maxColumns bounds the points of a path, however long the run.
const maxColumns = 420

// frame maps steps and values onto a plotting area.
type frame struct {
	steps, height int
	span          plant.Band
}

func (f frame) x(step int) int { return step * plotWidth / max(f.steps-1, 1) }

func (f frame) y(value float64) int {
	share := (f.span.High - value) / f.span.Width()
	if !(share > 0) { // NaN too
		return 0
	}
	return int(math.Round(min(share, 1) * float64(f.height)))
}

// column stands for some steps in a row.
// It keeps their least and greatest value, so no excursion is lost however brief.
type column struct {
	plant.Band      // empty (Low > High) if none of the steps has a value
	x          int  // of the first step
	falling    bool // the greatest came before the least
}

func (c column) empty() bool { return c.Low > c.High }

// extremes divides the steps into columns. Values that are not finite are left out, and nil gives no columns.
func (f frame) extremes(value func(step int) float64) (columns []column) {
	n := min(f.steps, maxColumns)
	for k := 0; k < n && value != nil; k++ {
		from, to := k*f.steps/n, (k+1)*f.steps/n
		c := column{Band: plant.Band{Low: math.Inf(1), High: math.Inf(-1)}, x: f.x(from)}
		for step := from; step < to; step++ {
			v := value(step)
			if math.IsInf(v, 0) {
				continue
			}
			if v < c.Low {
				c.Low, c.falling = v, true
			}
			if v > c.High {
				c.High, c.falling = v, false
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// shown is extremes in a gauge's unit. A gauge keeps values in their order, so only the extremes need converting.
func (f frame) shown(g plant.Gauge, value func(step int) float64) []column {
	columns := f.extremes(value)
	for k, c := range columns {
		if !c.empty() {
			columns[k].Band = plant.Band{Low: g.Out(c.Low), High: g.Out(c.High)}
		}
	}
	return columns
}

// cover widens a band to hold the columns.
func cover(b plant.Band, columns []column) plant.Band {
	for _, c := range columns {
		b.Low, b.High = min(b.Low, c.Low), max(b.High, c.High)
	}
	return b
}

// line joins the columns' extremes, and breaks where a column is empty.
func (f frame) line(columns []column) string {
	var p svg.Pen
	for k, c := range columns {
		if c.empty() {
			p.Lift()
			continue
		}
		first, second := c.Low, c.High
		if c.falling {
			first, second = second, first
		}
		next := plotWidth
		if k+1 < len(columns) {
			next = columns[k+1].x
		}
		p.To(c.x, f.y(first))
		if second != first {
			p.To((c.x+next)/2, f.y(second))
		}
	}
	return p.Path()
}

// area outlines the room between the least of low and the greatest of high.
func (f frame) area(low, high []column) string {
	var p svg.Pen
	for _, c := range high {
		p.To(c.x, f.y(c.High))
	}
	for _, c := range slices.Backward(low) {
		p.To(c.x, f.y(c.Low))
	}
	return p.Path() + "z"
}

// shade covers the steps whose flag is as wanted, with stripes that are wide enough to see.
func (f frame) shade(flags []bool, want bool) (path string) {
	const narrowest = 6
	left, right := 0, -1
	flush := func() {
		if right >= 0 {
			path += fmt.Sprintf("M%d 0H%dV%dH%[1]dz", min(left, plotWidth-narrowest), min(right, plotWidth), f.height)
		}
	}
	for step, flag := range flags {
		if flag != want {
			continue
		}
		x := f.x(step)
		if x > right {
			flush()
			left = x
		}
		right = max(f.x(step+1), left+narrowest)
	}
	flush()
	return path
}
