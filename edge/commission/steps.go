package commission

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/plant/identify"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/pid"
)

// The course of a step test, in periods.
const (
	// StepTestPeriods is the whole of it.
	StepTestPeriods = 840
	probePeriods    = 75 // for each mover's pulse, and to see what came of it
	maxProbePeriods = 375
	stepPeriods     = 44 // for each step of the paced flows; the levels step in between
	settlePeriods   = 100
)

const (
	probeSpeed = 0.4
	// Of the width of a store's limits: what a pulse should move, what ends it early, and how far the level is stepped.
	probeShare  = 0.12
	probeCutOff = 0.18
	levelStep   = 0.1
)

// flowSteps are shares of the usual flow. They begin low, where the first rough model is best.
var flowSteps = []float64{0.45, 0.7, 0.35, 0.9, 0.55, 1.1, 0.3, 1, 0.6, 1.1, 0.4, 0.95, 0.5}

// stepper is the speeds of a step test. It trusts the plant's description only for how long a first, slow pulse of each
// mover may be. Then it steps flows and levels under a PID, on a model that it fits to what it has seen so far.
type stepper struct {
	described *plant.Plant
	trend     *identify.Trend
	maxSpeed  float64
	speeds    []float64
	order     []int     // in which the movers are probed
	before    []float64 // the levels when the present pulse began

	// refit starts fitting a trend. Its channel must come to hold the result; the fit may take many scans.
	refit   func(*identify.Trend) <-chan *plant.Plant
	pending <-chan *plant.Plant
	fitted  int // periods in the trend of the latest fit to be started

	control     *pid.PID
	observation policy.Observation
}

func newStepper(p *plant.Plant, levels []float64, maxSpeed float64) *stepper {
	s := &stepper{described: p, maxSpeed: maxSpeed, trend: identify.NewTrend(p), speeds: make([]float64, len(p.Movers))}
	s.refit = func(trend *identify.Trend) <-chan *plant.Plant {
		fitted := make(chan *plant.Plant, 1)
		go func() { fitted <- identify.Rough(p, trend) }()
		return fitted
	}
	for i, m := range p.Movers { // those first that lead towards the setpoint
		if m.Sign(m.Owner)*(p.Stores[m.Owner].Setpoint-levels[m.Owner]) >= 0 {
			s.order = slices.Insert(s.order, 0, i)
		} else {
			s.order = append(s.order, i)
		}
	}
	return s
}

func (s *stepper) done() bool { return s.trend.Len() >= StepTestPeriods }

// next takes a scan's readings, of which the bad ones are NaN, and returns its speeds.
func (s *stepper) next(elapsed int, levels, powers []float64) []float64 {
	unread := slices.Repeat([]float64{math.NaN()}, len(levels)+len(powers))
	for range elapsed - 1 {
		s.note(unread[:len(levels)], unread[len(levels):])
	}
	now := s.trend.Len()
	slot := min(probePeriods, maxProbePeriods/len(s.speeds))
	since := now - slot*len(s.speeds)
	if since < 0 {
		s.probe(s.order[now/slot], now%slot, slot, levels)
	} else {
		s.step(since, elapsed, levels)
	}
	for i := range s.speeds {
		s.speeds[i] = min(s.speeds[i], s.maxSpeed)
	}
	s.note(levels, powers)
	return s.speeds
}

func (s *stepper) note(levels, powers []float64) {
	s.trend.Append(levels, powers, s.speeds)
	if s.control != nil {
		s.observation.Model.Step(s.speeds)
	}
}

func (s *stepper) probe(mover, since, slot int, levels []float64) {
	const pause = 5 // for a level to compare with
	m := &s.described.Movers[mover]
	width := s.described.Stores[m.Owner].Limits.Width()
	if since < pause || s.before == nil {
		s.before = slices.Clone(levels)
	}
	seconds := min(probeShare*width/(m.Gain*probeSpeed), float64(slot)*plant.Period/3)
	if math.Abs(levels[m.Owner]-s.before[m.Owner]) > probeCutOff*width {
		s.before[m.Owner] = math.Inf(1) // so that it stays off
		seconds = 0
	}
	clear(s.speeds)
	if since >= pause && float64(since-pause)*plant.Period < seconds {
		s.speeds[mover] = probeSpeed
	}
}

func (s *stepper) step(since, elapsed int, levels []float64) {
	if s.pending == nil && s.trend.Len() >= s.fitted+stepPeriods && s.trend.Len() < StepTestPeriods-settlePeriods {
		s.pending = s.refit(s.trend.Clone())
		s.fitted = s.trend.Len()
	}
	o := &s.observation
	o.Elapsed = elapsed
	o.Levels = o.Levels[:0]
	for _, level := range levels {
		o.Levels = append(o.Levels, estimate.Reading{Value: level, Good: !math.IsNaN(level)})
	}
	o.First = len(s.pending) > 0 && !slices.ContainsFunc(levels, math.IsNaN)
	if o.First {
		s.adopt(<-s.pending)
	}
	if s.control == nil {
		clear(s.speeds)
		return
	}

	p := o.Model.Plant()
	share := flowSteps[since/stepPeriods%len(flowSteps)]
	// The swing is +1 and -1 in turn, and changes midway between the steps of flow.
	swing := float64(1 - (since+stepPeriods/2)/stepPeriods%2*2)
	if s.trend.Len() >= StepTestPeriods-settlePeriods {
		share, swing = 0, 0
	}
	for i, m := range s.described.Movers {
		p.Movers[i].Setpoint = min(share*m.Setpoint, 0.85*m.Limits.High)
	}
	for k, store := range s.described.Stores {
		p.Stores[k].Setpoint = store.Setpoint + swing*levelStep*store.Limits.Width()
	}
	o.Commands = append(o.Commands[:0], s.speeds...)
	s.control.Propose(o, s.speeds)
}

// adopt goes on with a newly fitted plant.
func (s *stepper) adopt(p *plant.Plant) {
	for i := range p.Movers {
		p.Movers[i].Limits = plant.Band{Low: 1, High: -1} // with no limits to keep to, the PID steps at once
	}
	s.pending = nil
	s.control = pid.New(p)
	s.observation.Model = model.New(p, plant.Period)
	s.observation.Model.Bottomless = true // the PID takes only the flows from it
	speeds := make([]float64, len(p.Movers))
	for k := range s.trend.Len() {
		for i := range speeds {
			speeds[i] = s.trend.Speeds[i][k]
		}
		s.observation.Model.Step(speeds)
	}
}
