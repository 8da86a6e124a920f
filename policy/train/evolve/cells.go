package evolve

import (
	"math"
	"math/rand/v2"

	"github.com/flyball-control/flyball/policy/grid"
)

const (
	cellsAcross  = 40
	gradientRate = 1
	momentum     = 0.4
	// mutation is the sigma of a trial about the action that it comes from.
	mutation = 0.1
)

// cells is a static grid. Each cell that has been visited is a point at its middle,
// with the best action that was tried in it.
type cells struct {
	grid.Grid
	learner Learner
	at      [cellsAcross][cellsAcross]cell
}

type cell struct {
	visits, point int
	bestUtility   float64
	// Of the latest visit.
	action, utility, slope float64
}

func cellIndex(share float64) int { return min(int(share*cellsAcross), cellsAcross-1) }

func (c *cells) best() *grid.Grid { return &c.Grid }

func (c *cells) try(s grid.State, rng *rand.Rand) float64 {
	here := &c.at[cellIndex(s.From)][cellIndex(s.To)]
	if c.learner == BestResponse || here.visits < 2 { // a slope takes two
		return rng.Float64()
	}
	return here.action + gradientRate*here.slope + mutation*rng.NormFloat64()
}

func (c *cells) learn(s grid.State, action, utility float64) {
	x, y := cellIndex(s.From), cellIndex(s.To)
	here := &c.at[x][y]
	step := action - here.action
	if here.visits == 0 {
		here.point = len(c.Points)
		middle := grid.State{From: (float64(x) + 0.5) / cellsAcross, To: (float64(y) + 0.5) / cellsAcross}
		c.Points = append(c.Points, grid.Point{State: middle})
	} else if math.Abs(step) > 1e-3 {
		slope := (utility - here.utility) / step
		if c.learner == Momentum {
			slope = momentum*here.slope + (1-momentum)*slope
		}
		here.slope = slope
	}
	if here.visits == 0 || utility > here.bestUtility {
		here.bestUtility = utility
		c.Points[here.point].Action = action
	}
	here.visits++
	here.action, here.utility = action, utility
}
