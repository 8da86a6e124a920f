package safety

import (
	"cmp"
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
)

// Projection is the projector's answer to one proposal.
type Projection struct {
	Outputs Outputs
	// Constraint names what the proposal would have risked. It is empty if the proposal passed unchanged.
	Constraint string
	// Hopeless says that no action is sure to keep the limits. Outputs is then the least harmful one.
	Hopeless bool
}

// Projector turns proposals into outputs. It keeps nothing from one call to the next; the belief is its memory.
type Projector struct {
	forecaster
	trial trial

	lockNames [][2]string // by mover: what keeps it on, and what keeps it from being faster
	barred    []bool      // by mover: it would take a store further beyond a limit

	next, unsafe, safe, middle, wanted, demands []float64
}

// NewProjector returns a projector that judges by the given belief, for a plant that has passed Check.
func NewProjector(belief *Belief) *Projector {
	n := len(belief.Model.Movers)
	p := &Projector{forecaster: newForecaster(belief), barred: make([]bool, n)}
	for _, speeds := range []*[]float64{&p.next, &p.unsafe, &p.safe, &p.middle, &p.wanted, &p.demands} {
		*speeds = make([]float64, n)
	}
	for _, m := range p.plant.Movers {
		p.lockNames = append(p.lockNames, [2]string{m.Name + " least time", m.Name + " rate"})
		if m.Kind == plant.Timed {
			p.lockNames[len(p.lockNames)-1][1] = m.Name + " timer"
		}
	}
	return p
}

// Passes reports whether these speeds, or the nearest that the drives may be given now, keep every limit with its margin.
func (p *Projector) Passes(speeds []float64, regime Regime) bool {
	return p.firstBreach(speeds, regime).name == ""
}

func (p *Projector) firstBreach(speeds []float64, regime Regime) breach {
	clear(p.barred)
	p.begin(speeds, regime)
	for _, p.trial.store = range p.plant.Order {
		if found := p.test(p.next, &p.trial); found.name != "" {
			return found
		}
	}
	return breach{}
}

// Project returns the proposal if it is safe, and otherwise the nearest action that is.
//
// Each store changes only the movers that it owns. The innermost goes first, so each knows what the others have chosen.
func (p *Projector) Project(proposal []float64, regime Regime) Projection {
	clear(p.barred)
	var lost string
	for {
		constraint, risked, again := p.begin(proposal, regime), "", false
		for _, p.trial.store = range slices.Backward(p.plant.Order) {
			found, hopeless := p.protect()
			if risked = cmp.Or(risked, found.name); hopeless {
				lost = cmp.Or(lost, found.name)
				again = regime != Running && p.bar(found.remedy) || again
			}
		}
		if !again {
			return Projection{p.outputs(), cmp.Or(lost, risked, constraint), lost != ""}
		}
	}
}

// bar stops whatever pushes a store that cannot be kept from a limit, whoever owns it. It reports whether that changes the action.
func (p *Projector) bar(b *backup) (changed bool) {
	for i := range p.barred {
		if b != nil && !p.barred[i] && b.push(&p.plant.Movers[i]) > 0 {
			p.barred[i], changed = true, changed || p.next[i] > 0
		}
	}
	return changed
}

// begin makes next the nearest action to a proposal that the drives may be given, and names what changed it.
func (p *Projector) begin(proposal []float64, regime Regime) (constraint string) {
	p.trial = trial{plan: &p.plans[regime], margin: 1}
	for i, speed := range proposal {
		inRange := plant.Band{High: 1}.Clamp(speed)
		if math.IsNaN(speed) {
			inRange = 0
		}
		var reason string
		if p.next[i], reason = p.admit(i, inRange); inRange != speed {
			reason = "speed range"
		}
		constraint = cmp.Or(constraint, reason)
	}
	return constraint
}

// admit returns the nearest command to a speed that a mover may be given now, and the constraint if one changed it.
// To choose among the speeds that a mover has is not yet to constrain it.
func (p *Projector) admit(mover int, speed float64) (command float64, constraint string) {
	speed = p.plant.Snap(mover, speed)
	switch band := p.trial.speeds[mover]; {
	case p.barred[mover]:
		speed = 0
	case speed < band.Low:
		speed, constraint = band.Low, p.trial.reasons[mover][0]
	case speed > band.High:
		speed, constraint = band.High, p.trial.reasons[mover][1]
	}
	if command = round(p.belief.Model.Nearest(mover, speed)); command == round(speed) {
		return command, constraint
	}
	m, state := &p.plant.Movers[mover], &p.belief.Model.Movers[mover]
	if command == 0 && state.Held < m.MinOff || speed == 0 && state.Held < m.MinOn {
		return command, p.lockNames[mover][0]
	}
	return command, p.lockNames[mover][1]
}

func (p *Projector) outputs() Outputs {
	o := Outputs{enabled: true}
	for i, speed := range p.next {
		o.speeds[i] = speed
		o.runs[i] = speed > 0 && (p.plant.Movers[i].Kind != plant.Timed || p.belief.Model.Movers[i].Timer == 0)
	}
	return o
}
