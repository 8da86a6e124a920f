package plant

import "slices"

// arrange works out which store owns each mover.
//
// A store with a free mover to the outside, or to a source, can hold its level without troubling any other.
// It leaves each mover that it shares to the store at the far end, which can then hold its level with that, and so on.
func (p *Plant) arrange() {
	reached := func(store int, by *Mover) {
		if by.Owner = store; !by.Paced && !slices.Contains(p.Order, store) {
			p.Order = append(p.Order, store)
		}
	}
	for i := range p.Movers {
		switch m := &p.Movers[i]; {
		case p.limited(m.From) == p.limited(m.To):
			m.Owner = Outside
		case p.limited(m.From):
			reached(m.From, m)
		default:
			reached(m.To, m)
		}
	}
	for k := 0; k < len(p.Order); k++ { //nolint:intrange // it grows meanwhile
		for i := range p.Movers {
			if m := &p.Movers[i]; m.Owner == Outside && m.Sign(p.Order[k]) != 0 {
				reached(m.From+m.To-p.Order[k], m)
			}
		}
	}

	p.balance()
}

// balance works out the usual flows from the setpoints.
func (p *Plant) balance() {
	for i := range p.Movers {
		p.Movers[i].Usual = p.Movers[i].Setpoint
	}
	for _, s := range slices.Backward(p.Order) {
		balancer, _ := p.Balancer(s)
		in, out := p.usualExchange(s)
		p.Movers[balancer].Usual = max(0, p.Movers[balancer].Sign(s)*(out-in))
	}
}

// Balancer returns the first free mover that a store owns.
func (p *Plant) Balancer(store int) (mover int, ok bool) {
	for i := range p.Movers {
		if !p.Movers[i].Paced && p.Movers[i].Owner == store {
			return i, true
		}
	}
	return 0, false
}

// Shared reports whether a mover joins two stores that both have limits. Its owner moves it, and the other must bear it.
func (p *Plant) Shared(mover int) bool {
	return p.limited(p.Movers[mover].From) && p.limited(p.Movers[mover].To)
}

func (p *Plant) limited(store int) bool { return store != Outside && !p.Stores[store].Source() }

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

func (p *Plant) usualExchange(store int) (in, out float64) {
	out = p.Stores[store].Demand.Usual
	for i := range p.Movers {
		switch m := &p.Movers[i]; store {
		case m.To:
			in += m.Usual
		case m.From:
			out += m.Usual
		}
	}
	return in, out
}
