package plant

import "slices"

// Targets are where a level or a paced flow must be, and should be.
type Targets struct {
	Limits, Ideal Band
	Setpoint      float64
}

// InStep returns the plant with other targets for some stores and paced movers, by their indices.
func (p *Plant) InStep(step string, stores, movers map[int]Targets) *Plant {
	in := *p
	in.Step, in.Stores, in.Movers = step, slices.Clone(p.Stores), slices.Clone(p.Movers)
	for s, t := range stores {
		in.Stores[s].Limits, in.Stores[s].Ideal, in.Stores[s].Setpoint = t.Limits, t.Ideal, t.Setpoint
	}
	for i, t := range movers {
		in.Movers[i].Limits, in.Movers[i].Ideal, in.Movers[i].Setpoint = t.Limits, t.Ideal, t.Setpoint
	}
	in.rate()
	in.balance()
	return &in
}

// Emptiable returns the plant with every store allowed to run empty.
func (p *Plant) Emptiable(step string) *Plant {
	in := p.InStep(step, nil, nil)
	for s := range in.Stores {
		in.Stores[s].Limits.Low = 0
	}
	return in
}

// Label names the circuit and any step, for people.
func (p *Plant) Label() string {
	if p.Step == "" {
		return p.Circuit
	}
	return p.Circuit + "/" + p.Step
}
