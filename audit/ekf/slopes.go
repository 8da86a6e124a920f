package ekf

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// The changes over which the plant's laws are differenced.
const (
	nudge     = 1e-6 // of a speed
	gainNudge = 1e-4
	// A pump's flow has a corner where it begins to lift. These are wide enough to see it coming.
	speedReach     = 0.01
	leastHeadReach = 1e-3 // metres
)

type (
	byMover [plant.MaxMovers]float64
	byPair  [plant.MaxMovers]byMover // by the mover whose flow changes, then by the one that changes it
)

// flowSlopes is the plant's laws of steady flow around the speeds at the end of a step.
type flowSlopes struct {
	nominal  byMover // the flows at the description's gains and heads
	perSpeed byPair  // of the flow as the drive sees it

	// Only for the movers that follow a head, and of their real flows.
	steady           byMover
	bend             byMover // the flow that the straight lines may leave out
	perGain, perFall byPair
	fallPerLevel     [plant.MaxStores]byMover

	// What the laws are given.
	falls, gains byMover
}

// findSlopes differences the plant's laws after the model has taken a step from some levels.
func (f *filter) findSlopes(levels []float64) {
	for i := range f.movers {
		f.speeds[i] = f.model.Movers[i].Speed
		if f.plant.Movers[i].TakesDuration() {
			f.speeds[i] = f.moves[i].target
		}
	}
	for i := range f.movers {
		if !f.plant.Movers[i].Hydraulic() {
			f.findSpeedSlopes(i)
		}
	}
	if f.hydraulic != nil {
		f.findFallSlopes(levels)
		f.findHydraulicSlopes()
	}
}

// findSpeedSlopes is for a mover whose flow follows only speeds.
func (f *filter) findSpeedSlopes(i int) {
	m, slopes := &f.plant.Movers[i], &f.slopes
	gain := 1 + f.x[f.movers[i].gain.state]
	if m.TakesDuration() {
		slopes.nominal[i] = m.Gain * f.speeds[i]
		slopes.perSpeed[i][i] = gain * m.Gain
		return
	}
	slopes.nominal[i] = f.plant.SteadyFlow(i, f.speeds)
	for j, speed := range f.speeds {
		if j != i && m.Coupling[j] == 0 {
			continue
		}
		f.speeds[j] += nudge
		slopes.perSpeed[i][j] = gain * (f.plant.SteadyFlow(i, f.speeds) - slopes.nominal[i]) / nudge
		f.speeds[j] = speed
	}
}

// findFallSlopes finds each mover's fall, and how that follows each level.
func (f *filter) findFallSlopes(levels []float64) {
	slopes := &f.slopes
	f.plant.Falls(slopes.falls[:], levels, levels)
	for s := range f.stores {
		level, reach := levels[s], f.plant.Stores[s].LevelNoise
		perLevel := &slopes.fallPerLevel[s]
		levels[s] = level + reach
		f.plant.Falls(perLevel[:], levels, levels)
		levels[s] = level
		for _, i := range f.hydraulic {
			perLevel[i] = (perLevel[i] - slopes.falls[i]) / reach
		}
	}
}

// findHydraulicSlopes changes each input of the laws in turn, since pumps on one main hinder each other.
func (f *filter) findHydraulicSlopes() {
	slopes := &f.slopes
	f.plant.HydraulicFlows(slopes.nominal[:], f.speeds, slopes.falls[:], nil)
	for _, i := range f.hydraulic {
		slopes.falls[i] += f.model.Movers[i].ExtraHead
		slopes.gains[i] = f.model.Movers[i].Gain
		slopes.bend[i] = 0
	}
	f.plant.HydraulicFlows(slopes.steady[:], f.speeds, slopes.falls[:], slopes.gains[:])

	for _, j := range f.hydraulic {
		foreseen := known(f.moves[j].asked) || f.moves[j].steady
		if foreseen && f.speeds[j] < resolution { // it is off, and passes nothing whatever the head
			for _, i := range f.hydraulic {
				slopes.perSpeed[i][j], slopes.perGain[i][j], slopes.perFall[i][j] = 0, 0, 0
			}
			continue
		}
		at := &f.movers[j]
		speeds := speedReach
		if foreseen && f.speeds[j] == f.moves[j].target { // it is not on a ramp
			speeds = 2 * resolution
		}
		f.difference(&slopes.perSpeed, j, &f.speeds[j], speeds)
		f.difference(&slopes.perGain, j, &slopes.gains[j], gainNudge)
		f.difference(&slopes.perFall, j, &slopes.falls[j], max(f.sigma(at.head.state), leastHeadReach))
		for _, i := range f.hydraulic {
			slopes.perSpeed[i][j] *= f.x[f.movers[i].scale]
		}
	}
}

// difference fills in the slope of each flow along one input of mover j's law, and adds to their bends.
func (f *filter) difference(into *byPair, j int, input *float64, reach float64) {
	slopes := &f.slopes
	var above, below byMover
	middle := *input
	*input = middle + reach
	f.plant.HydraulicFlows(above[:], f.speeds, slopes.falls[:], slopes.gains[:])
	*input = middle - reach
	f.plant.HydraulicFlows(below[:], f.speeds, slopes.falls[:], slopes.gains[:])
	*input = middle
	for _, i := range f.hydraulic {
		into[i][j] = (above[i] - below[i]) / (2 * reach)
		slopes.bend[i] += math.Abs(above[i] + below[i] - 2*slopes.steady[i])
	}
}
