package plant

import (
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// balance works out the usual flows from the setpoints, and where the floating levels then settle.
func (p *Plant) balance() {
	for i := range p.Movers {
		p.Movers[i].Usual = p.Movers[i].Setpoint
	}
	for z := range slices.Backward(p.Zones) {
		zone := &p.Zones[z]
		first := zone.Stores[0]
		balancer, held := p.Balancer(first)
		if len(zone.Stores) > 1 || !held || p.Stores[first].Floats {
			p.settle(zone)
			continue
		}
		in, out := p.usualExchange(first)
		m := &p.Movers[balancer]
		m.Usual = max(0, (out-in)/m.Effect(first))
		if !p.Plain(zone) {
			p.spread(zone, balancer)
		}
	}
}

// spread hands what a balancer cannot carry by itself to the zone's other free movers that work the same way.
func (p *Plant) spread(zone *Zone, balancer int) {
	store, last := zone.Stores[0], &p.Movers[balancer]
	for _, i := range zone.Movers {
		m := &p.Movers[i]
		if i != balancer && !m.Paced && m.Effect(store) == last.Effect(store) && last.Usual > last.Gain {
			m.Usual = last.Usual - last.Gain
			last.Usual = last.Gain
			last = m
		}
	}
}

// settle finds the flows of a zone's free movers, and its floating levels, at which its stores come nearest to balance.
func (p *Plant) settle(zone *Zone) {
	// Each unknown is a share of its largest value.
	var unknowns []*float64
	var largest []float64
	flowScale := 0.0
	for _, i := range zone.Movers {
		m := &p.Movers[i]
		if !m.Paced {
			unknowns, largest = append(unknowns, &m.Usual), append(largest, 2*m.FullFlow())
		}
		flowScale = max(flowScale, m.FullFlow())
	}
	for _, s := range zone.Stores {
		store := &p.Stores[s]
		switch {
		case store.Floats && !p.Drained(s):
			store.Setpoint = store.Capacity // only its weir lets anything out
		case store.Floats:
			unknowns, largest = append(unknowns, &store.Setpoint), append(largest, store.Capacity)
		}
	}
	for k := range p.Drains {
		flowScale = max(flowScale, p.MostDrainFlow(k))
	}
	if len(unknowns) == 0 || flowScale == 0 {
		return
	}
	imbalances := func(y, shares []float64) {
		for k, share := range shares {
			*unknowns[k] = share * largest[k]
		}
		for k, s := range zone.Stores {
			y[k] = p.Imbalance(s) / flowScale
		}
	}
	leastSquares(imbalances, len(zone.Stores), len(unknowns))
}

// leastSquares makes the results of a function small, for arguments from 0 to 1, by damped Gauss-Newton steps.
// Its last call of the function is at the best point.
func leastSquares(f func(y, x []float64), results, arguments int) {
	const steps, start, damping, longestStep = 200, 0.25, 1e-9, 0.1
	x, y := slices.Repeat([]float64{start}, arguments), make([]float64, results)
	slopes := mat.NewDense(results, arguments, nil)
	for range steps {
		fd.Jacobian(slopes, f, x, nil)
		f(y, x)
		var normal mat.Dense
		var gradient, step mat.VecDense
		normal.Mul(slopes.T(), slopes)
		for k := range x {
			normal.Set(k, k, normal.At(k, k)+damping)
		}
		gradient.MulVec(slopes.T(), mat.NewVecDense(results, y))
		if err := step.SolveVec(&normal, &gradient); err != nil {
			return
		}
		length := floats.Norm(step.RawVector().Data, 2)
		if length < 1e-10 {
			return
		}
		for k := range x {
			// Halving towards zero keeps a level off the floor, where a drain's slope has no bound.
			x[k] = Band{x[k] / 2, 1}.Clamp(x[k] - step.AtVec(k)*min(1, longestStep/length))
		}
	}
	f(y, x)
}

// SetpointSpeeds returns the speeds at which the movers give their usual flows.
func (p *Plant) SetpointSpeeds() []float64 {
	speeds, flows := make([]float64, len(p.Movers)), make([]float64, len(p.Movers))
	for i := range p.Movers {
		flows[i] = p.Movers[i].Usual
	}
	p.Speeds(speeds, flows)
	return speeds
}

// Throughput returns the usual flow through a store.
func (p *Plant) Throughput(store int) float64 {
	in, out := p.usualExchange(store)
	return max(in, out)
}

// Imbalance returns by how much more enters a store than leaves it, at the setpoints and the usual flows.
func (p *Plant) Imbalance(store int) float64 {
	in, out := p.usualExchange(store)
	return in - out - p.usualSpill(store)
}

// usualSpill returns what runs over a store that floats at its brim.
func (p *Plant) usualSpill(store int) float64 {
	s := &p.Stores[store]
	if !s.MaySpill() || s.Setpoint < s.Capacity {
		return 0
	}
	in, out := p.usualExchange(store)
	return max(in-out, 0)
}

func (p *Plant) usualExchange(store int) (in, out float64) {
	in, out = p.Stores[store].Inflow.Usual, p.Stores[store].Demand.Usual
	add := func(flow float64) {
		in += max(flow, 0)
		out += max(-flow, 0)
	}
	for i := range p.Movers {
		add(p.Movers[i].Effect(store) * p.Movers[i].Usual)
	}
	levels := p.Setpoints()
	for k := range p.Drains {
		add(p.Drains[k].Effect(store) * p.DrainFlow(k, levels[:], levels[:]))
	}
	for s := range p.Stores {
		if p.Stores[s].SpillsInto() == store {
			add(p.usualSpill(s))
		}
	}
	return in, out
}
