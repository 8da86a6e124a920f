package watch

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy/monitor"
	"github.com/flyball-control/flyball/safety"
)

const (
	tellingSpeed = 0.15 // below it, power says nothing of flow
	smoothing    = 0.25 // of each of the balance's two filters
)

// Signals keeps the latest samples of the signals of one run.
type Signals struct {
	config  *control.Config
	model   *model.Model
	outputs []float64
	stores  []balance
	series  map[string]*series
}

type balance struct {
	level    float64 // as expected from the latest reading; NaN before the first
	seconds  float64 // since that reading
	filtered [2]float64
}

type series struct {
	read    func(*audit.Scan) float64
	samples []float32
}

// NewSignals begins a run on a circuit.
func NewSignals(config *control.Config, p *plant.Plant) *Signals {
	return &Signals{
		config: config, model: model.New(p, plant.Period), outputs: make([]float64, len(p.Movers)),
		stores: slices.Repeat([]balance{{level: math.NaN()}}, len(p.Stores)), series: map[string]*series{},
	}
}

// Derived names the derived signals that a site has.
func Derived(config *control.Config) (names []string) {
	for i, m := range config.Plant.Movers {
		if config.Power[i] != safety.Unwired && m.Power.PerFlow > 0 {
			names = append(names, m.Name+".gain")
		}
	}
	for _, store := range config.Plant.Stores {
		if config.Plant.Continuous() { // otherwise demands, refills and pulses would swamp it
			names = append(names, store.Name+".balance")
		}
	}
	return names
}

func good(scan *audit.Scan, k int) float64 {
	if k == safety.Unwired || scan.Checked[k] != fieldbus.Good {
		return math.NaN()
	}
	return scan.Inputs[k].Value
}

// Source returns the input that a signal comes from, or safety.Unwired.
func (s *Signals) Source(name string) int {
	input, _ := s.reader(name)
	return input
}

func (s *Signals) reader(name string) (input int, read func(*audit.Scan) float64) {
	p := s.model.Plant()
	if i := slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.Name+".gain" == name }); i >= 0 {
		return s.config.Power[i], func(scan *audit.Scan) float64 {
			m, state := &p.Movers[i], &s.model.Movers[i]
			if state.Speed < tellingSpeed || state.Flow < tellingSpeed*m.Gain/2 {
				return math.NaN()
			}
			return m.FlowAtPower(state.Speed, good(scan, s.config.Power[i])) / state.Flow
		}
	}
	if k := slices.IndexFunc(p.Stores, func(store plant.Store) bool { return store.Name+".balance" == name }); k >= 0 {
		return s.config.Level[k], func(*audit.Scan) float64 {
			if s.stores[k].seconds > 0 {
				return math.NaN()
			}
			return s.stores[k].filtered[1]
		}
	}
	k := slices.Index(s.config.Tags, name)
	return k, func(scan *audit.Scan) float64 { return good(scan, k) }
}

// Add takes each scan of the run, from the first. Only those in the state running give samples.
func (s *Signals) Add(scan *audit.Scan) {
	elapsed := min(scan.Elapsed, monitor.MaxWindow)
	for range elapsed {
		s.model.Bottomless = true
		s.model.Step(s.outputs)
		for k := range s.stores {
			in, out := s.model.Exchange(k)
			s.stores[k].level += in - out
			s.stores[k].seconds += plant.Period
		}
	}
	for k := range s.stores {
		if b, level := &s.stores[k], good(scan, s.config.Level[k]); !math.IsNaN(level) {
			if flow := (level - b.level) / b.seconds; !math.IsNaN(flow) && b.seconds > 0 {
				b.filtered[0] += smoothing * (flow - b.filtered[0])
				b.filtered[1] += smoothing * (b.filtered[0] - b.filtered[1])
			}
			b.level, b.seconds = level, 0
		}
	}
	copy(s.outputs, scan.Output)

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

// Windows returns the latest samples of some signals, which never change, or nil if there are too few as yet.
// A signal is sampled from when it is first asked for, and one that the site lacks is all NaN.
func (s *Signals) Windows(names []string, length int) (windows [][]float32) {
	for _, name := range names {
		if s.series[name] == nil {
			_, read := s.reader(name)
			s.series[name] = &series{read: read}
		}
		if samples := s.series[name].samples; len(samples) >= length {
			windows = append(windows, samples[len(samples)-length:])
		}
	}
	if len(windows) < len(names) {
		return nil
	}
	return windows
}
