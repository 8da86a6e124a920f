package sim

import (
	"slices"
	"sync"
	"time"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/safety"
)

// switchDelay is how long the operator watches an idle controller before closing the run switch, in plant seconds.
const switchDelay = 8

// BenchOptions say how a bench is run.
type BenchOptions struct {
	Clock   func() float64 // gives the plant time, which never goes back
	Seed    uint64
	Runs    int     // times that the run switch is closed
	Seconds float64 // for which it stays closed

	// Each, if set, is called after every plant second with the truth, which it must not keep, and the
	// seconds since the run switch last closed, which are negative before the first run. It must be quick.
	Each func(truth *Truth, runTime float64)
}

// WallClock returns a clock that runs at a multiple of real time, from when it is first asked.
func WallClock(speed float64) func() float64 {
	began := sync.OnceValue(time.Now)
	return func() float64 { return time.Since(began()).Seconds() * speed }
}

// Bench is a site's plant on a clock, with an operator at the run switch. It implements coupler.Process.
type Bench struct {
	site    *site.Site
	options BenchOptions
	process *Process
	truth   Truth

	commands []float64

	idle     bool    // a controller is there, and all its outputs are zero
	idleFrom float64 // since when
	closed   bool
	closedAt float64
	runs     int
}

// NewBench returns a bench whose plant is at rest.
func NewBench(s *site.Site, options BenchOptions) *Bench {
	p := s.Control.Plant
	return &Bench{site: s, options: options, process: NewProcess(p, options.Seed), commands: make([]float64, len(p.Movers))}
}

// Sense implements coupler.Process.
func (b *Bench) Sense(inputs []float64) {
	b.catchUp()
	instrument(&b.site.Control, b.process, b.closed, inputs)
}

// Drive implements coupler.Process. A mover turns only with its run signal and every enable output on.
func (b *Bench) Drive(outputs []float64) {
	b.catchUp()
	wiring := &b.site.Outputs
	enabled := !slices.ContainsFunc(wiring.Enable, func(k int) bool { return outputs[k] == 0 })
	for i, k := range wiring.Command {
		b.commands[i] = 0
		if run := wiring.Run[i]; enabled && (run == safety.Unwired || outputs[run] != 0) {
			b.commands[i] = min(outputs[k], 1)
		}
	}
	idle := slices.Max(outputs) == 0
	if idle && !b.idle {
		b.idleFrom = b.process.Time()
	}
	b.idle = idle
}

func (b *Bench) catchUp() {
	for now := b.options.Clock(); b.process.Time() < now; {
		b.process.Advance(b.commands, 1)
		if b.process.steps%substeps != 0 {
			continue
		}
		b.operate()
		if b.options.Each != nil {
			runTime := -1.0
			if b.runs > 0 {
				runTime = b.process.Time() - b.closedAt
			}
			b.process.read(&b.truth, b.commands)
			b.options.Each(&b.truth, runTime)
		}
	}
}

func (b *Bench) operate() {
	switch now := b.process.Time(); {
	case b.closed && now >= b.closedAt+b.options.Seconds:
		b.closed, b.idleFrom = false, now
	case !b.closed && b.runs < b.options.Runs && b.idle && now >= b.idleFrom+switchDelay:
		b.process.Upsets = BenchmarkUpsets(b.process.Plant(), b.options.Seed+uint64(b.runs), now+StartUpSeconds, now+b.options.Seconds)
		b.closed, b.closedAt = true, now
		b.runs++
	}
}
