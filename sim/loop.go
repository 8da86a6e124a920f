package sim

import (
	"math"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/policy"
)

// Loop is the decision function closed around a process, with no bus and no clock.
type Loop struct {
	Process *Process
	Scan    audit.Scan // the latest
	Request bool       // the run switch
	// Stepped, if set, is called after each step of the process.
	Stepped func()

	config     control.Config
	controller *control.Controller
	values     []float64
	scanned    func() // if set, is called after each Step
}

// NewLoop returns a loop whose controller has seen the run switch off, so that setting Request starts a run.
// It has no PLC, so each run is one step.
func NewLoop(config control.Config, process *Process) *Loop {
	config.Sequence = nil
	return newLoop(config, process)
}

func newLoop(config control.Config, process *Process) *Loop {
	l := &Loop{Process: process, config: config, controller: control.New(config), values: make([]float64, len(config.Tags))}
	Satisfy(&config, l.values)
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
	if l.act(); l.scanned != nil {
		l.scanned()
	}
}

func (l *Loop) sense() *policy.Observation {
	l.read()
	return l.controller.Sense(&l.Scan)
}

func (l *Loop) read() {
	Instrument(&l.config, l.Process, l.Request, l.values)
	for k, value := range l.values {
		l.Scan.Inputs[k] = fieldbus.Sample{Raw: math.Float64bits(value), Value: value, Quality: fieldbus.Good}
	}
	l.Scan.Elapsed, l.Scan.Faults, l.Scan.Proposal = 1, 0, l.Scan.Proposal[:0]
}

func (l *Loop) act() {
	l.decide()
	l.hold(l.Scan.Output)
}

func (l *Loop) decide() {
	outputs := l.controller.Decide(&l.Scan)
	for i := range l.Process.Movers {
		if outputs.Runs(i) {
			l.Process.Pulse(i)
		}
	}
}

// hold runs the plant for one period.
func (l *Loop) hold(commands []float64) {
	for done := false; !done; {
		if done = l.Process.Substep(commands); l.Stepped != nil {
			l.Stepped()
		}
	}
}
