package qnet

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// Filters are the fixed, stable filters behind a policy's inputs. They are frozen with its weights.
type Filters struct {
	// Level is the bandwidth, in rad/s, at which the level and the side flow follow the level readings.
	Level float64 `json:"level"`
	// Power is the rate, per second, at which a mover's gain follows its drive's power. With 0, power is not used.
	Power float64 `json:"power"`
}

const (
	// slowestSpeed is where power begins to say something about flow; it falls with the square of speed.
	slowestSpeed = 0.15
	// largestSurprise caps, as a share of a mover's gain, what one power reading can claim.
	largestSurprise = 0.15
)

var possibleGains = plant.Band{Low: 0.3, High: 2}

// estimator is the plant model, pulled towards the readings.
type estimator struct {
	*plant.Model
	filters Filters
}

func (e estimator) observe(o *policy.Observation) {
	if o.First {
		e.begin(o)
		return
	}
	for range o.Elapsed {
		e.Step(o.Commands)
	}
	// Both pairs of gains give a second-order response with a damping of 0.7.
	for s, level := range o.Levels {
		if store, w := &e.Stores[s], e.filters.Level; level.Good {
			surprise := (level.Value - store.Level) * plant.Period
			store.Level += 1.4 * w * surprise
			store.Side += w * w * surprise
		}
	}
	for i, power := range o.Powers {
		mover, state := &e.Plant().Movers[i], &e.Movers[i]
		if !e.tellsFlow(i, power) {
			continue
		}
		most := largestSurprise * mover.Gain
		surprise := plant.Band{Low: -most, High: most}.Clamp(mover.Power.Flow(state.Speed, power.Value)-state.Flow) * plant.Period
		w := math.Sqrt(e.filters.Power / mover.Lag)
		state.Flow += plant.Band{High: 0.5}.Clamp(1.4*w-1/mover.Lag) * surprise
		state.Gain = possibleGains.Clamp(state.Gain + e.filters.Power*surprise/(mover.Gain*max(state.Speed, 2*slowestSpeed)))
	}
}

func (e estimator) tellsFlow(mover int, power policy.Reading) bool {
	return power.Good && e.filters.Power > 0 && e.Plant().Movers[mover].Power.PerFlow > 0 && e.Movers[mover].Speed >= slowestSpeed
}

// begin starts from the controller's model. In mid-run the gains are seldom the description's, and to take them for that would cause a
// bump. So it reads what it can from the powers, and takes the rest to be a side flow against which the levels were being held.
func (e estimator) begin(o *policy.Observation) {
	p := e.Plant()
	e.CopyFrom(o.Model)
	for i, power := range o.Powers {
		if state := &e.Movers[i]; e.tellsFlow(i, power) && state.Flow > 0 {
			state.Gain = plant.Band{Low: 1, High: 1}.Inset(-p.Envelope.Gain).Clamp(p.Movers[i].Power.Flow(state.Speed, power.Value) / state.Flow)
			state.Flow, state.Left, state.Arrived = state.Gain*state.Flow, state.Gain*state.Left, state.Gain*state.Arrived
			floats.Scale(state.Gain, state.Pipe)
		}
	}
	for s, level := range o.Levels {
		in, out := e.Exchange(s)
		most := p.Envelope.SideFlow + p.Envelope.Gain*(in+out)/plant.Period
		e.Stores[s] = plant.StoreState{Level: level.Value, Side: plant.Band{Low: -most, High: most}.Clamp((out - in) / plant.Period)}
	}
}

// The quantities that an agent can be given, all about the store that its mover fills or empties.
// Flows into and out of it are counted from its throughput.
const (
	levelError = iota
	netFlow
	sideFlow
	inflow
	outflow
	eventualInflow
	eventualOutflow
	imbalance
	inflowDemand
	outflowDemand
	transitExcess
	lag
	delay
	quantities
)

// quantityNames are as policy files spell them.
var quantityNames = [quantities]string{
	"level_error", "net_flow", "side_flow", "inflow", "outflow", "eventual_inflow", "eventual_outflow",
	"imbalance", "inflow_demand", "outflow_demand", "transit_excess", "lag", "delay",
}

// describe computes every quantity for one mover, given the steady flows of the present commands.
func (e estimator) describe(q *[quantities]float64, mover, store int, demands []float64) {
	p := e.Plant()
	side, throughput := e.Stores[store].Side, p.Throughput(store)
	*q = [quantities]float64{
		levelError: e.Stores[store].Level - p.Stores[store].Setpoint,
		netFlow:    side, sideFlow: side,
		inflow: -throughput, eventualInflow: -throughput, inflowDemand: -throughput,
		outflow: -throughput, eventualOutflow: -throughput, outflowDemand: -throughput,
		lag: p.Movers[mover].Lag,
	}
	for i := range p.Movers {
		switch m, state := &p.Movers[i], &e.Movers[i]; store {
		case m.To:
			q[netFlow] += state.Arrived / plant.Period
			q[inflow] += state.Flow
			q[eventualInflow] += state.Gain * demands[i]
			q[inflowDemand] += demands[i]
			q[transitExcess] += state.InTransit() - m.Delay*state.Flow
			q[delay] = max(q[delay], m.Delay)
		case m.From:
			q[netFlow] -= state.Left / plant.Period
			q[outflow] += state.Flow
			q[eventualOutflow] += state.Gain * demands[i]
			q[outflowDemand] += demands[i]
		}
	}
	q[imbalance] = q[eventualInflow] - q[eventualOutflow] + side
}
