package watch

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/maintain/monitor"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

const (
	slowestSpeed = 0.15 // below it, power says nothing of flow
	smoothing    = 0.25 // of each of the balance's two filters
)

// Signals keeps the latest samples of the signals of one run.
//
// The derived ones compare the plant with its description, so they come from a model that is never corrected
// but for its levels. The controller's estimate would not do: it learns a fault, and so explains it away.
type Signals struct {
	config  *Config
	model   *model.Model
	outputs []float64
	stores  []balance
	series  map[string]*series
}

// balance is the flow into a store that the description does not explain.
type balance struct {
	anchored bool    // the model's level has been set from a reading
	seconds  float64 // since then
	filtered [2]float64
}

type series struct {
	read    func(*audit.Scan) float64
	samples []float32
}

// NewSignals begins a run on a circuit.
func NewSignals(config *Config, p *plant.Plant) *Signals {
	s := &Signals{
		config:  config,
		model:   model.New(p, plant.Period),
		outputs: make([]float64, len(p.Movers)),
		stores:  make([]balance, len(p.Stores)),
		series:  map[string]*series{},
	}
	s.model.Bottomless = true
	return s
}

// good returns an input in its tag's own unit, or NaN.
func good(scan *audit.Scan, k int) float64 {
	if k == Unwired || scan.Checked[k] != fieldbus.Good {
		return math.NaN()
	}
	return scan.Inputs[k].Value
}

// Source returns the input that a signal comes from, or Unwired.
func (s *Signals) Source(name string) int {
	input, _ := s.reader(name)
	return input
}

func (s *Signals) reader(name string) (input int, read func(*audit.Scan) float64) {
	p := s.model.Plant()
	i := slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.Name+".gain" == name })
	if i >= 0 {
		return s.config.Power[i], func(scan *audit.Scan) float64 {
			m, state := &p.Movers[i], &s.model.Movers[i]
			if !m.PowerTellsFlow() || state.Speed < slowestSpeed || state.Flow < slowestSpeed*m.Gain/2 {
				return math.NaN()
			}
			return m.FlowAtPower(state.Speed, good(scan, s.config.Power[i])) / state.Flow
		}
	}
	k := slices.IndexFunc(p.Stores, func(store plant.Store) bool { return store.Name+".balance" == name })
	if k >= 0 {
		return s.config.Level[k], func(*audit.Scan) float64 {
			if s.stores[k].seconds > 0 {
				return math.NaN()
			}
			return s.stores[k].filtered[1]
		}
	}
	input = slices.Index(s.config.Tags, name)
	return input, func(scan *audit.Scan) float64 { return good(scan, input) }
}

// Add takes each scan of the run, from the first. Only those in the state running give samples.
func (s *Signals) Add(scan *audit.Scan) {
	elapsed := min(scan.Elapsed, monitor.MaxWindow)
	for range elapsed {
		s.model.Step(s.outputs)
	}
	for k := range s.stores {
		s.stores[k].seconds += float64(elapsed) * plant.Period
		input := s.config.Level[k]
		if scan.Checked[input] == fieldbus.Good {
			s.anchor(k, s.config.Gauges[k].In(scan.Inputs[input].Value))
		}
	}
	copy(s.outputs, scan.Output)
	if s.config.TakeOver && scan.State == audit.Starting { // the movers were running before the model began
		for i, speed := range s.outputs {
			s.model.Hold(i, speed, s.model.Plant().SteadyFlow(i, s.outputs))
		}
	}

	for _, one := range s.series {
		if scan.State != audit.Running {
			one.samples = nil
			continue
		}
		for range elapsed - 1 {
			one.samples = append(one.samples, float32(math.NaN()))
		}
		one.samples = append(one.samples[max(0, len(one.samples)+1-monitor.MaxWindow):], float32(one.read(scan)))
	}
}

// anchor notes how far a level reading is from the model's level, and has the model go on from the reading.
func (s *Signals) anchor(store int, level float64) {
	b := &s.stores[store]
	expected := &s.model.Stores[store].Level
	if b.anchored && b.seconds > 0 {
		flow := (level - *expected) / b.seconds
		b.filtered[0] += smoothing * (flow - b.filtered[0])
		b.filtered[1] += smoothing * (b.filtered[0] - b.filtered[1])
	}
	*expected = level
	b.anchored = true
	b.seconds = 0
}

// Windows returns the latest samples of some signals, which never change, or nil if there are too few as yet.
// A signal is sampled from when it is first asked for, and one that the site lacks is all NaN.
func (s *Signals) Windows(names []string, length int) (windows [][]float32) {
	for _, name := range names {
		if s.series[name] == nil {
			_, read := s.reader(name)
			s.series[name] = &series{read: read}
		}
		samples := s.series[name].samples
		if len(samples) >= length {
			windows = append(windows, samples[len(samples)-length:])
		}
	}
	if len(windows) < len(names) {
		return nil
	}
	return windows
}
