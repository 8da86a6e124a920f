package ekf

import (
	"fmt"
	"math"

	"github.com/flyball-control/flyball/plant"
)

// MaxSteps bounds a series, and so the memory that one run takes: 72 hours.
const MaxSteps = int(72 * 3600 / plant.Period)

// ErrTooLong says that a series already holds MaxSteps.
var ErrTooLong = fmt.Errorf("only the first %v hours of a run can be reconstructed; end each run before that",
	float64(MaxSteps)*plant.Period/3600)

// Step is one period: the readings at its start and the speed commands that held through it.
// NaN stands for a reading that is missing or bad, and for a command that is not known.
type Step struct {
	Levels                   []float64 // by store
	Speeds, Powers, Commands []float64 // by mover
}

// Series is the steps of one run.
type Series struct {
	plant   *plant.Plant
	rested  float64
	metered [plant.MaxMovers]bool
	values  []float64
	timers  []int32 // by step: the steps since the timed movers' pulses began
}

// NewSeries returns an empty series. Before its first step the flows had been
// dying away for at least rested seconds; that is +Inf if the plant is known to be at rest.
func NewSeries(p *plant.Plant, rested float64) *Series { return &Series{plant: p, rested: rested} }

// Metered says that a reference meter has set the scale of a mover's power signal, which leaves only the liquid's density in doubt.
func (s *Series) Metered(mover int) { s.metered[mover] = true }

func (s *Series) width() int { return len(s.plant.Stores) + 3*len(s.plant.Movers) }

// Len returns the number of steps.
func (s *Series) Len() int { return len(s.values) / s.width() }

// Append adds a step that is all NaN, for the caller to fill in before the next Append.
func (s *Series) Append() (Step, error) {
	if s.Len() == MaxSteps {
		return Step{}, ErrTooLong
	}
	for range s.width() {
		s.values = append(s.values, math.NaN())
	}
	timer := int32(0)
	if n := len(s.timers); n > 0 {
		timer = s.timers[n-1] + 1
	}
	s.timers = append(s.timers, timer)
	return s.At(s.Len() - 1), nil
}

// Trigger says that the timed movers' pulses begin with the latest step.
func (s *Series) Trigger() { s.timers[len(s.timers)-1] = 0 }

// command returns a mover's command in a step or, if it is timed, the share of the step for which it carries material.
func (s *Series) command(step, mover int) float64 {
	m, command := &s.plant.Movers[mover], s.At(step).Commands[mover]
	if !m.TakesDuration() {
		return command
	}
	from := float64(s.timers[step]) * plant.Period
	return max(0, min(from+plant.Period, command*s.plant.Interval())-max(from, m.Timer.SpinUp)) / plant.Period
}

// At returns a step. Its slices are the series' own.
func (s *Series) At(step int) Step {
	stores, movers := len(s.plant.Stores), len(s.plant.Movers)
	row := s.values[step*s.width():][:s.width()]
	drives := row[stores:]
	return Step{row[:stores], drives[:movers], drives[movers : 2*movers], drives[2*movers:]}
}
