package safety

import (
	"fmt"
	"math"

	"github.com/flyball-control/flyball/plant"
)

// Refusal says why the projector cannot keep its promise on a plant.
type Refusal struct {
	Key    string // of the plant file: the one to look at
	Reason string // ends with the remedy
}

func (r *Refusal) Error() string { return r.Key + ": " + r.Reason }

func refuse(p *plant.Plant, key, format string, args ...any) *Refusal {
	return &Refusal{key, "on circuit " + p.Circuit + ", " + fmt.Sprintf(format, args...)}
}

// Check returns nil if the plant can be started, run at its setpoints and stopped
// within its limits anywhere in its envelope, and if a trip cannot overflow a store.
func Check(p *plant.Plant) *Refusal {
	for _, check := range []func(*plant.Plant) *Refusal{checkLayout, checkFlows, checkAuthority, checkSetpoints, checkTrip} {
		if refusal := check(p); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkLayout(p *plant.Plant) *Refusal {
	// Each backup serves one store. Nothing here shows that several can be had at once.
	if len(p.Stores) > 1 {
		return refuse(p, "stores."+p.Stores[1].Name, "this release can prove only one store safe; give each store a controller and a plant file of its own")
	}
	for s, store := range p.Stores {
		if _, ok := p.Balancer(s); !ok || p.Throughput(s) == 0 {
			return refuse(p, "stores."+store.Name, "a store needs a mover with a flow setpoint and one without, which holds its level; add the one that is missing")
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
		case p.SteadyFlow(i, full) < demands.Low:
			return refuse(p, gainKey(p, i), "full speed gives %.2f L/s while the other movers run, and the lower limit needs %.2f; check the gain or lower movers.%s.limits",
				p.SteadyFlow(i, full), demands.Low, m.Name)
		}
	}
	return nil
}

// checkAuthority makes sure that each backup turns its store around in the end.
func checkAuthority(p *plant.Plant) *Refusal {
	for _, b := range newForecaster(NewBelief(p)).backups[Running] {
		rate := p.Envelope.SideFlow
		for i, demand := range b.demands {
			rate += b.worst(p, i, demand)
		}
		if rate >= 0 {
			free, _ := p.Balancer(b.store)
			return refuse(p, gainKey(p, free), "nothing can prevent %q: with every mover doing its best, the worst plant in the envelope still drifts there at %.2f L/s; check the gain, or lower envelope.gain or envelope.side_flow",
				b.name, rate)
		}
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
		settling = max(settling, 1/m.Ramp+m.Delay+10*m.Lag)
	}
	for s, store := range p.Stores {
		belief.Observe(s, store.Setpoint)
	}

	moment, found := "start", projector.test(off, Starting, 1)
	for range int(math.Ceil(settling / plant.Period)) {
		belief.Model.Move(speeds)
	}
	if found.name == "" {
		moment, found = "run", projector.test(speeds, Running, 1)
	}
	if found.name == "" {
		moment, found = "stop", projector.test(speeds, WindingDown, 1)
	}
	if found.name == "" {
		return nil
	}
	key := "envelope.gain"
	if found.remedy != nil {
		key = "stores." + p.Stores[found.remedy.store].Name + ".limits"
	}
	return refuse(p, key, "the plant cannot %s at its setpoints without risking %q; widen that limit, move the setpoint away from it, or narrow the envelope", moment, found.name)
}

// checkTrip bounds what is still on its way when a trip finds a store at its upper limit.
func checkTrip(p *plant.Plant) *Refusal {
	for s, store := range p.Stores {
		coming := 0.0
		for i := range p.Movers {
			if m := &p.Movers[i]; m.To == s {
				full := m.Gain * (1 + p.Envelope.Gain)
				flow := full
				if m.Paced {
					flow = min(flow, m.Limits.High)
				}
				coming += flow*(m.Lag+m.Delay) + full/((m.Curve+1)*m.Ramp)
			}
		}
		if store.Limits.High+coming > store.Capacity {
			return refuse(p, "stores."+store.Name+".limits", "up to %.1f L are still on their way after a trip, which could overflow the capacity of %v; lower the upper limit to %v",
				coming, store.Capacity, math.Floor(store.Capacity-coming))
		}
	}
	return nil
}

func gainKey(p *plant.Plant, mover int) string {
	return "circuits." + p.Circuit + "." + p.Movers[mover].Name + ".gain"
}
