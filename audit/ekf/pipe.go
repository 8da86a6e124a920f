package ekf

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// maxCells bounds the states that one delay adds, however long it is.
const maxCells = 8

// pipe places the states of the material in transit from one mover.
//
// The plant model carries the expected volumes, step by step. The states are
// only corrections to those, so they can be coarse: a ring of cells, each of
// which collects the correction for width steps and releases it evenly, delay
// steps later. Up to a delay of maxCells steps this is exact.
type pipe struct {
	first, cells int // the states; none if there is no delay
	delay, width int // in steps
}

func newPipe(seconds float64) pipe {
	delay := int(math.Round(seconds / plant.Period))
	for width := 1; ; width++ {
		// A cell must be empty before its turn to fill comes again.
		cells := (delay + 2*width - 2) / width
		if cells <= maxCells {
			return pipe{cells: cells, delay: delay, width: width}
		}
	}
}

// inlet returns the state that collects what leaves in a step.
func (p pipe) inlet(step int) int { return p.first + step/p.width%p.cells }

// outlet returns the state that is being released in a step, and the share of it that arrives.
func (p pipe) outlet(step int) (state int, share float64) {
	left := step - p.delay + p.cells*p.width
	return p.inlet(left), 1 / float64(p.width-left%p.width)
}
