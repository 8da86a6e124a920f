package sim

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/safety"
)

// Instrument fills in what each input with a role reads. Every interlock and permissive is on.
func Instrument(config *control.Config, process *Process, request bool, values []float64) {
	for s, k := range config.Level {
		values[k] = process.ReadLevel(s)
	}
	for i := range process.Movers {
		if k := config.Speed[i]; k != safety.Unwired {
			values[k] = process.ReadSpeed(i)
		}
		if k := config.Power[i]; k != safety.Unwired {
			values[k] = process.ReadPower(i)
		}
	}
	for _, k := range config.Interlocks {
		values[k] = 1
	}
	for _, k := range config.Permissives {
		values[k] = 1
	}
	if len(config.Circuits) > 0 {
		values[config.Selector] = float64(1 + slices.Index(config.Circuits, config.Plant))
	}
	if values[config.Request] = 0; request {
		values[config.Request] = 1
	}
}

// Loop is the decision function closed around a process, with no bus and no clock.
type Loop struct {
	Process *Process
	Scan    audit.Scan // the latest
	Request bool       // the run switch

	config     control.Config
	controller *control.Controller
	values     []float64
}

// NewLoop returns a loop whose controller has seen the run switch off, so that setting Request starts a run.
func NewLoop(config control.Config, process *Process) *Loop {
	l := &Loop{Process: process, config: config, controller: control.New(config), values: make([]float64, len(config.Tags))}
	l.Scan.Inputs = make([]fieldbus.Sample, len(config.Tags))
	l.sense()
	l.controller.Decide(&l.Scan)
	return l
}

// Step runs one scan and then the plant for one period. The policy may be nil in fallback mode.
func (l *Loop) Step(learned policy.Policy) {
	if o := l.sense(); o != nil {
		control.Ask(learned, o, &l.Scan)
	}
	l.act()
}

func (l *Loop) sense() *policy.Observation {
	Instrument(&l.config, l.Process, l.Request, l.values)
	for k, value := range l.values {
		l.Scan.Inputs[k] = fieldbus.Sample{Raw: math.Float64bits(value), Value: value, Quality: fieldbus.Good}
	}
	l.Scan.Elapsed, l.Scan.Faults, l.Scan.Proposal = 1, 0, l.Scan.Proposal[:0]
	return l.controller.Sense(&l.Scan)
}

func (l *Loop) act() {
	l.controller.Decide(&l.Scan)
	for range substeps {
		l.Process.Substep(l.Scan.Output)
	}
}
