package bench

import (
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/pid"
	"github.com/flyball-control/flyball/sim"
)

// localRule is the level rule with which a station's PLC runs the plant while no controller does.
// It is the fallback, with instruments of its own that never fail, and with no projector.
type localRule struct {
	process     *sim.Process
	fallback    *pid.PID
	observation policy.Observation
	readings    estimate.Readings
	commands    []float64 // what it wants, or what another is doing
	inChargeFor int       // periods
}

// newLocalRule returns a rule that has been running the process for a long time.
func newLocalRule(process *sim.Process) *localRule {
	p := process.Plant()
	r := &localRule{process: process, fallback: pid.New(p), commands: make([]float64, len(p.Movers))}
	r.readings = estimate.Readings{
		Levels:  make([]estimate.Reading, len(p.Stores)),
		Inflows: make([]estimate.Reading, len(p.Stores)),
		Flows:   make([]estimate.Reading, len(p.Movers)),
	}
	r.observation = policy.Observation{
		Elapsed:  p.DecisionEvery,
		Commands: make([]float64, len(p.Movers)),
		Levels:   r.readings.Levels,
		Powers:   make([]estimate.Reading, len(p.Movers)),
		Estimate: estimate.New(p, estimate.WithoutPower),
	}
	r.read()
	r.decide()

	flows := make([]float64, len(p.Movers))
	process.SteadyFlows(flows, r.commands)
	for i, speed := range r.commands {
		process.Hold(i, speed, flows[i])
		r.observation.Estimate.Hold(i, speed, flows[i])
	}
	return r
}

// second is called after each plant second, with the commands that the drives had in it.
func (r *localRule) second(driven []float64, inCharge bool) {
	for i, command := range driven {
		r.commands[i] = command
		if r.process.Movers[i].Unavailable {
			r.commands[i] = 0
		}
	}
	r.observation.Estimate.Step(r.commands)
	r.read()
	r.observation.Estimate.Correct(&r.readings)
	if !inCharge {
		r.inChargeFor = 0
		return
	}
	r.decide()
}

func (r *localRule) read() {
	for s, store := range r.process.Stores {
		r.readings.Levels[s] = estimate.Reading{Value: store.Level, Good: true}
		r.readings.Inflows[s] = estimate.Reading{Value: store.Inflow, Good: true}
	}
	for i := range r.process.Movers {
		r.readings.Flows[i] = estimate.Reading{Value: r.process.Movers[i].Flow, Good: true}
	}
}

// decide goes on from the present commands. The process keeps the movers' times, whoever has switched them.
func (r *localRule) decide() {
	p, o := r.process.Plant(), &r.observation
	due := r.inChargeFor%p.DecisionEvery == 0
	o.First = r.inChargeFor == 0
	r.inChargeFor++
	if !due {
		return
	}
	o.Model = r.process.Model
	o.Model.Trigger()
	o.Estimate.Trigger()
	copy(o.Commands, r.commands)
	r.fallback.Propose(o, r.commands)
	for i, speed := range r.commands {
		r.commands[i] = o.Model.Nearest(i, p.Snap(i, plant.Band{High: 1}.Clamp(speed)))
	}
}
