package pid

import (
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

const (
	filterTime = 5.0 // of the level and the slope, in seconds
	// deadband is the smallest change of trim that is worth a move of the drive, as a share of a store's throughput.
	deadband = 0.05
)

// loop holds the level of a plain store. Its flows are counted in the direction of the balancer.
type loop struct {
	plant                              *plant.Plant
	store, balancer                    int
	gain, integralTime, derivativeTime float64
	smoothing                          float64 // weight of a new sample in the filters

	err, slope, integral float64
	trim                 float64 // as last sent
	load, feed           float64 // the other movers' net flow, and the balancer's flow that matches it
}

func newLoop(p *plant.Plant, store int) *loop {
	i, _ := p.Balancer(store)
	// A store is an integrator, so the gain is one over the time that the loop takes to answer.
	// The derivative cancels most of the mover's lag; the filters and the delay remain.
	lag := p.Movers[i].Lag
	response := max(filterTime, 3*p.Interval()) + 2*p.Movers[i].Delay + lag/5
	return &loop{
		plant: p, store: store, balancer: i, smoothing: min(1, p.Interval()/filterTime),
		gain: 1 / response, integralTime: 16 * response, derivativeTime: 2*plant.Period + 0.4*lag,
	}
}

// propose returns the balancer's flow.
func (l *loop) propose(o *policy.Observation) float64 {
	l.observe(o)
	want := l.gain * (l.err + l.integral + l.derivativeTime*l.slope)
	reach := plant.Band{High: l.plant.Movers[l.balancer].Gain}
	flow := l.feed + want
	if reach.Contains(flow) || flow*l.err < 0 { // no wind-up against an end stop
		l.integral += l.err * l.plant.Interval() / l.integralTime
	}
	if math.Abs(want-l.trim) > deadband*l.plant.Throughput(l.store) {
		l.trim = want
	}
	return reach.Clamp(l.feed + l.trim)
}

// follow adopts the flow that another controller has given the balancer.
func (l *loop) follow(o *policy.Observation) {
	l.observe(o)
	l.trim = l.plant.SteadyFlow(l.balancer, o.Commands) - l.feed
	l.integral = l.trim/l.gain - l.err - l.derivativeTime*l.slope
}

func (l *loop) observe(o *policy.Observation) {
	store, balancer := &l.plant.Stores[l.store], &l.plant.Movers[l.balancer]
	sign := balancer.Sign(l.store)
	err := sign * (store.Setpoint - o.Levels[l.store].Value)

	load := balancer.Usual // between rare decisions, one period's flows say little of the rest
	if l.plant.DecisionEvery == 1 {
		in, out := o.Model.Exchange(l.store)
		load = (o.Model.Movers[l.balancer].AtEnd(sign > 0)-sign*(in-out))/plant.Period + sign*store.Demand.Usual
	}

	if o.First {
		l.err, l.slope, l.integral, l.trim, l.load = err, 0, 0, 0, load
	}
	elapsed := float64(max(o.Elapsed, 1)) * plant.Period
	// Leading the load by the balancer's lag makes the two flows rise together. The model has no noise to amplify.
	l.feed = load + balancer.Lag*(load-l.load)/elapsed
	l.load = load
	if o.Levels[l.store].Good {
		change := l.smoothing * (err - l.err)
		l.err += change
		l.slope += l.smoothing * (change/elapsed - l.slope)
	}
}
