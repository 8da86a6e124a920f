package pid

import (
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

const (
	filterTime = 5.0 // of the level and the slope, in seconds
	// Of a store's throughput:
	deadband = 0.05 // the smallest change of trim that is worth a move of the drive
	slew     = 0.02 // the most that a running paced mover changes in a second
)

// PID is a policy.Policy.
type PID struct {
	plant     *plant.Plant
	smoothing float64 // weight of a new sample in the filters
	loops     []loop
	demands   []float64
}

// loop holds one store's level. Its flows are counted in the direction of the balancer.
type loop struct {
	store, balancer                    int
	gain, integralTime, derivativeTime float64

	err, slope, integral float64
	trim                 float64 // as last sent
	load, feed           float64 // the other movers' net flow, and the demand that matches it
}

// New tunes a controller for a plant.
func New(p *plant.Plant) *PID {
	c := &PID{plant: p, smoothing: min(1, p.Interval()/filterTime), demands: make([]float64, len(p.Movers))}
	for _, s := range p.Order {
		i, _ := p.Balancer(s)
		// A store is an integrator, so the gain is one over the time that the loop takes to answer.
		// The derivative cancels most of the mover's lag; the filters and the delay remain.
		lag := p.Movers[i].Lag
		response := max(filterTime, 3*p.Interval()) + 2*p.Movers[i].Delay + lag/5
		c.loops = append(c.loops, loop{store: s, balancer: i, gain: 1 / response, integralTime: 16 * response, derivativeTime: 2*plant.Period + 0.4*lag})
	}
	return c
}

// Propose implements policy.Policy.
func (c *PID) Propose(o *policy.Observation, speeds []float64) {
	c.plant.Demands(c.demands, o.Commands)
	for i := range c.plant.Movers {
		m := &c.plant.Movers[i]
		if step := slew * m.Setpoint * c.plant.Interval(); m.Paced && m.Limits.Contains(c.demands[i]) {
			c.demands[i] += plant.Band{Low: -step, High: step}.Clamp(m.Setpoint - c.demands[i])
		} else {
			c.demands[i] = m.Setpoint
		}
	}
	for k := range c.loops {
		l := &c.loops[k]
		c.observe(l, o)
		want := l.gain * (l.err + l.integral + l.derivativeTime*l.slope)
		reach := plant.Band{High: c.plant.Movers[l.balancer].Gain}
		if demand := l.feed + want; reach.Contains(demand) || demand*l.err < 0 { // no wind-up against an end stop
			l.integral += l.err * c.plant.Interval() / l.integralTime
		}
		if math.Abs(want-l.trim) > deadband*c.plant.Throughput(l.store) {
			l.trim = want
		}
		c.demands[l.balancer] = reach.Clamp(l.feed + l.trim)
	}
	c.plant.Speeds(speeds, c.demands)
}

// Follow observes a scan in which another controller is in charge,
// and adopts its demands so that taking over causes no bump.
func (c *PID) Follow(o *policy.Observation) {
	for k := range c.loops {
		l := &c.loops[k]
		c.observe(l, o)
		l.trim = c.plant.SteadyFlow(l.balancer, o.Commands) - l.feed
		l.integral = l.trim/l.gain - l.err - l.derivativeTime*l.slope
	}
}

func (c *PID) observe(l *loop, o *policy.Observation) {
	store, balancer := l.store, &c.plant.Movers[l.balancer]
	sign := balancer.Sign(store)
	err := sign * (c.plant.Stores[store].Setpoint - o.Levels[store].Value)

	load := balancer.Usual // between rare decisions, one period's flows say little of the rest
	if c.plant.DecisionEvery == 1 {
		in, out := o.Model.Exchange(store)
		load = (o.Model.Movers[l.balancer].AtEnd(sign > 0)-sign*(in-out))/plant.Period + sign*c.plant.Stores[store].Demand.Usual
	}

	if o.First {
		l.err, l.slope, l.integral, l.trim, l.load = err, 0, 0, 0, load
	}
	elapsed := float64(max(o.Elapsed, 1)) * plant.Period
	// Leading the load by the balancer's lag makes the two flows rise together. The model has no noise to amplify.
	l.feed, l.load = load+balancer.Lag*(load-l.load)/elapsed, load
	if o.Levels[store].Good {
		change := c.smoothing * (err - l.err)
		l.err += change
		l.slope += c.smoothing * (change/elapsed - l.slope)
	}
}
