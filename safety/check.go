package safety

import (
	"fmt"
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
)

// Refusal says why the projector cannot keep its promise on a plant.
type Refusal struct {
	Key    string // of the plant file: the one to look at
	Reason string // ends with the remedy
	Layout bool   // it concerns how stores and movers are joined, and no figure
}

func (r *Refusal) Error() string { return r.Key + ": " + r.Reason }

func refuse(p *plant.Plant, key, format string, args ...any) *Refusal {
	if p.Circuit != plant.OnlyCircuit {
		format = "on circuit " + p.Circuit + ", " + format
	}
	return &Refusal{Key: key, Reason: fmt.Sprintf(format, args...)}
}

// Check returns nil if the plant can be started, run at its setpoints and stopped
// within its limits anywhere in its envelope, and if a trip cannot overflow a store.
func Check(p *plant.Plant) *Refusal {
	if refusal := checkLayout(p); refusal != nil {
		refusal.Layout = true
		return refusal
	}
	for _, check := range []func(*plant.Plant) *Refusal{checkFlows, checkAuthority, checkSetpoints} {
		if refusal := check(p); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkLayout(p *plant.Plant) *Refusal {
	for s, store := range p.Stores {
		if store.Source() {
			continue
		}
		if !slices.Contains(p.Order, s) {
			return refuse(p, "stores."+store.Name, "nothing can hold this level; it needs a mover without a flow setpoint to the outside, to a source, or to a store that has one")
		}
		if p.Throughput(s) == 0 {
			return refuse(p, "stores."+store.Name, "nothing flows through this store; give it a demand, or a way to a mover with a flow setpoint")
		}
	}
	for i, m := range p.Movers {
		if m.Owner == plant.Outside {
			return refuse(p, "movers."+m.Name, "it neither fills nor empties a store that has limits; connect it to one, or leave it to the PLC")
		}
		for j, share := range m.Coupling {
			if share > 0 && (p.Shared(i) || p.Shared(j) || m.Owner != p.Movers[j].Owner) {
				return refuse(p, "movers."+m.Name+".coupling", "the projector can prove coupling only between movers that serve one store and no other; remove it, and raise envelope.gain to cover it")
			}
		}
	}
	return nil
}

func checkFlows(p *plant.Plant) *Refusal {
	full := make([]float64, len(p.Movers))
	for i := range full {
		full[i] = 1
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		if !m.Paced {
			continue
		}
		switch demands := Demands(p, i); {
		case demands.Low >= demands.High:
			return refuse(p, "movers."+m.Name+".limits", "no speed keeps the flow within [%v, %v] when the gain may be off by %v; widen the limits or lower envelope.gain",
				m.Limits.Low, m.Limits.High, p.Envelope.Gain)
		case !demands.Contains(m.Setpoint):
			return refuse(p, "movers."+m.Name+".setpoint", "%v could break the flow limits when the gain is off by %v; choose from %.3f to %.3f",
				m.Setpoint, p.Envelope.Gain, demands.Low, demands.High)
		case p.SetpointSpeeds()[i] < m.MinSpeed:
			return refuse(p, "movers."+m.Name+".setpoint", "%v is less than the flow at its least speed; raise the setpoint, or correct its speeds", m.Setpoint)
		case p.SteadyFlow(i, full) < demands.Low:
			return refuse(p, gainKey(p, i), "full speed gives %.2f L/s while the other movers run, and the lower limit needs %.2f; check the gain or lower movers.%s.limits",
				p.SteadyFlow(i, full), demands.Low, m.Name)
		}
	}
	return nil
}

const needsMover = "the store needs a strong enough mover that is not timed and cannot starve, or a lower limit of 0 and no side flow"

// checkAuthority makes sure that each backup halts its store in the end.
func checkAuthority(p *plant.Plant) *Refusal {
	running := newPlan(p, Running, nil)
	for _, s := range p.Order {
		for _, b := range running.backups[s] {
			rate := b.rate + p.Envelope.SideFlow
			if rate <= 0 {
				continue
			}
			key, remedy := "stores."+p.Stores[s].Name+".limits", needsMover
			if k := slices.IndexFunc(b.terms, func(t term) bool { return t.weight < 0 && !p.Movers[t.mover].Paced }); k >= 0 {
				key, remedy = gainKey(p, b.terms[k].mover), "check the gain, or lower envelope.gain or envelope.side_flow"
			} else if slices.ContainsFunc(b.terms, func(t term) bool { return t.weight < 0 }) {
				key, remedy = "envelope.side_flow", "lower it, or envelope.gain"
			}
			return refuse(p, key, "nothing can prevent %q: with every mover doing its best, the worst plant in the envelope still drifts there at %.2f L/s; %s", b.name, rate, remedy)
		}
	}
	for i, speeds := range running.speeds {
		if speeds.Low > speeds.High {
			return refuse(p, "movers."+p.Movers[i].Name, "none of its speeds prevents both %q and %q; give it more speeds, or the stores stronger movers", running.reasons[i][0], running.reasons[i][1])
		}
		alone := make([]float64, len(p.Movers))
		if alone[i] = speeds.High; p.SteadyFlow(i, alone) >= p.Movers[i].Usual-1e-3*p.Movers[i].Gain {
			continue
		}
		if speeds.High == 1 {
			return refuse(p, gainKey(p, i), "full speed gives %.3g L/s, and the usual flow is %.3g; check the gain", p.SteadyFlow(i, alone), p.Movers[i].Usual)
		}
		other := p.Movers[i].From + p.Movers[i].To - p.Movers[i].Owner
		return refuse(p, "stores."+p.Stores[other].Name+".limits", "%s cannot carry its usual flow without risking %q; %s", p.Movers[i].Name, running.reasons[i][1], needsMover)
	}
	return nil
}

// checkSetpoints asks the projector about the three moments that every run has.
func checkSetpoints(p *plant.Plant) *Refusal {
	belief := NewBelief(p)
	projector := NewProjector(belief)
	off, speeds := make([]float64, len(p.Movers)), p.SetpointSpeeds()
	settling := 0.0
	for i := range p.Movers {
		m := &p.Movers[i]
		settling = max(settling, m.Sluggishness()+m.Delay+10*m.Lag)
		speeds[i] = snap(p, i, speeds[i], 1) // a mover that has no speed so low must be able to run now and then
	}
	for s, store := range p.Stores {
		belief.Observe(s, store.Setpoint)
	}

	moment, found := "start", projector.firstBreach(off, Starting)
	for range 1 + int(math.Ceil(settling/plant.Period)) {
		belief.Model.Move(speeds)
	}
	for i := range belief.Model.Movers { // as if each had only just come on
		belief.Model.Movers[i].Held = 0
	}
	if belief.Model.Trigger(); found.name == "" {
		moment, found = "run", projector.firstBreach(speeds, Running)
	}
	if found.name == "" {
		moment, found = "stop", projector.firstBreach(speeds, WindingDown)
	}
	if found.name == "" {
		return nil
	}
	key := "envelope.gain"
	if b := found.remedy; b != nil {
		store, ceiling := &p.Stores[b.store], Ceiling(p, b.store)
		if key = "stores." + store.Name + ".limits"; b.side > 0 && ceiling < store.Limits.High {
			return refuse(p, "stores."+store.Name+".setpoint", "up to %.1f L are still on their way after a trip, so the level must stay under %.1f L, and the plant cannot %s at this setpoint without risking that; lower it, and the lower limit if need be",
				store.Capacity-ceiling, ceiling, moment)
		}
	}
	return refuse(p, key, "the plant cannot %s at its setpoints without risking %q; widen that limit, move the setpoint away from it, or narrow the envelope", moment, found.name)
}

// Ceiling returns the highest level that the projector allows a store: its upper limit or,
// if that is lower, the level from which all that can be on its way at a trip still fits its capacity.
func Ceiling(p *plant.Plant, store int) float64 {
	coming := 0.0
	for i := range p.Movers {
		if m := &p.Movers[i]; m.To == store {
			coming += m.MostFlow(p.Envelope.Gain)*(m.Lag+m.Delay) + m.Gain*(1+p.Envelope.Gain)*m.RampTime()/(m.Curve+1)
		}
	}
	return min(p.Stores[store].Limits.High, p.Stores[store].Capacity-coming)
}

func gainKey(p *plant.Plant, mover int) string {
	if p.Circuit == plant.OnlyCircuit {
		return "movers." + p.Movers[mover].Name + ".gain"
	}
	return "circuits." + p.Circuit + "." + p.Movers[mover].Name + ".gain"
}
