package grid

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// slew is the most by which a variable mover's speed changes in a second, so that taking over causes no bump.
const slew = 0.02

// State is what an agent sees. An end of its mover that lies outside the plant counts as half full.
type State struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// StateOf returns a mover's state at the given levels, which are by store.
func StateOf(p *plant.Plant, mover int, levels []float64) State {
	share := func(store int) float64 {
		if store == plant.Outside {
			return 0.5
		}
		return plant.Band{High: 1}.Clamp(levels[store] / p.Stores[store].Capacity)
	}
	return State{share(p.Movers[mover].From), share(p.Movers[mover].To)}
}

// Apart returns the square of the distance between two states.
//
// The conversions here and in Action forbid a fused multiply-add,
// so every CPU gets the same bits and a replay the same pulse.
func (s State) Apart(other State) float64 {
	x, y := s.From-other.From, s.To-other.To
	return float64(x*x) + float64(y*y)
}

// Command returns the command for an action.
// From 0 to 1 that is as plant.Command has it; below, the mover is off, and above, at full.
func Command(p *plant.Plant, mover int, action float64) float64 {
	if action < 0 {
		return 0
	}
	return p.Command(mover, min(action, 1))
}

// Point is a support point.
type Point struct {
	State
	Action float64 `json:"action"`
}

// Grid is one mover's agent.
type Grid struct {
	Mover string `json:"mover"`
	// A point's weight is 1/(distance² + Softness).
	// With little softness the surface passes through the points, and sags between them.
	Softness float64 `json:"softness"`
	Points   []Point `json:"points"`
}

// Action returns the action in a state. The grid must have a point.
func (g *Grid) Action(s State) float64 {
	var sum, weights float64
	for k := range g.Points {
		weight := 1 / (s.Apart(g.Points[k].State) + g.Softness)
		sum, weights = sum+float64(weight*g.Points[k].Action), weights+weight
	}
	return sum / weights
}

// Policy is a frozen policy at work on one plant. It implements policy.Policy.
type Policy struct {
	plant  *plant.Plant
	grids  []*Grid   // by mover; nil if it is paced
	levels []float64 // by store: the latest good reading

	demands, held []float64
}

// Bind returns the policy for a plant, which must have the same free movers and interval.
func (f *Frozen) Bind(p *plant.Plant) (policy.Policy, error) {
	if f.Period != p.Interval() {
		return nil, fmt.Errorf("the policy decides every %v s and the plant every %v s", f.Period, p.Interval())
	}
	n := len(p.Movers)
	bound := &Policy{p, make([]*Grid, n), make([]float64, len(p.Stores)), make([]float64, n), make([]float64, n)}
	for k, g := range f.Agents {
		i := slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.Name == g.Mover && !m.Paced })
		if i < 0 {
			return nil, fmt.Errorf("the policy drives a free mover %q, which the plant does not have", g.Mover)
		}
		bound.grids[i] = &f.Agents[k]
	}
	for i, m := range p.Movers {
		if bound.grids[i] == nil && !m.Paced {
			return nil, fmt.Errorf("the policy has no agent for the mover %q", m.Name)
		}
	}
	return bound, nil
}

// Propose implements policy.Policy.
func (p *Policy) Propose(o *policy.Observation, speeds []float64) {
	for s, level := range o.Levels {
		if level.Good {
			p.levels[s] = level.Value
		}
	}
	copy(speeds, o.Commands)
	for i, g := range p.grids {
		if g != nil {
			speeds[i] = p.towards(o, i, Command(p.plant, i, g.Action(StateOf(p.plant, i, p.levels))))
		}
	}
	if slices.Contains(p.grids, nil) {
		p.pace(o, speeds)
	}
}

// pace gives the paced movers the speeds at which they keep their setpoints beside the others.
func (p *Policy) pace(o *policy.Observation, speeds []float64) {
	p.plant.SteadyFlows(p.demands, speeds)
	for i, g := range p.grids {
		if g == nil {
			p.demands[i] = o.Model.Plant().Movers[i].Setpoint
		}
	}
	p.plant.Speeds(p.held, p.demands)
	for i, g := range p.grids {
		if g == nil {
			speeds[i] = p.towards(o, i, p.held[i])
		}
	}
}

// towards returns the command that comes as near to a speed as the slew,
// and the mover's own rate and least times, allow.
func (p *Policy) towards(o *policy.Observation, mover int, speed float64) float64 {
	m := &p.plant.Movers[mover]
	if m.TakesDuration() {
		return speed
	}
	from, most := max(o.Commands[mover], m.MinSpeed), float64(slew*p.plant.Interval())
	if speed > 0 || from-most > m.MinSpeed {
		speed = plant.Band{Low: max(from-most, m.MinSpeed), High: from + most}.Clamp(speed)
	}
	return o.Model.Nearest(mover, speed)
}
