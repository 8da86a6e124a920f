// Package plant describes a plant and steps a model of it.
//
// A store holds material: a tank or a silo. A mover carries it into or out of
// a store: a pump or a conveyor. A paced mover has a flow of its own to keep; a
// free mover is there to hold a level. A circuit is one routing of the same
// stores and movers, with its own gains, lags and delays. The envelope says how
// far the real plant may be from all this.
//
// Volumes are in litres, flows in L/s, times in seconds and power in kW.
// A speed is a fraction of full speed, from 0 to 1.
package plant

import "math"

// Period is the time between two scans, in seconds.
const Period = 1.0

// Limits on the size of a plant.
const (
	MaxStores   = 16
	MaxMovers   = 16
	MaxCircuits = 64
)

// Outside is the end of a mover that lies beyond the plant.
const Outside = -1

// Band is a closed interval.
type Band struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Contains reports whether x lies in the band. NaN does not.
func (b Band) Contains(x float64) bool { return x >= b.Low && x <= b.High }

// Clamp returns the point of the band that is nearest to x.
func (b Band) Clamp(x float64) float64 {
	switch {
	case x < b.Low:
		return b.Low
	case x > b.High:
		return b.High
	}
	return x
}

// Inset returns the band with both ends moved inwards by margin.
func (b Band) Inset(margin float64) Band { return Band{b.Low + margin, b.High - margin} }

// Width returns the distance between the ends.
func (b Band) Width() float64 { return b.High - b.Low }

// Middle returns the point half-way between the ends.
func (b Band) Middle() float64 { return (b.Low + b.High) / 2 }

// Plant is the stores and movers on one circuit.
type Plant struct {
	Name     string
	Circuit  string
	Stores   []Store
	Movers   []Mover
	Envelope Envelope
}

// Store is a tank or a silo.
type Store struct {
	Name       string
	Capacity   float64
	Limits     Band // must hold from start to stop
	Ideal      Band
	Setpoint   float64
	LevelNoise float64 // one sigma of the level sensor
}

// Mover is a pump or a conveyor behind a variable-speed drive.
type Mover struct {
	Name     string
	From, To int // index of a store, or Outside

	Ramp     float64   // the drive's largest change of speed in a second
	Gain     float64   // flow at full speed
	Curve    float64   // flow grows as speed to this power
	Coupling []float64 // by mover: the share of this one's flow lost when that one runs at full speed
	Lag      float64   // time constant of the flow
	Delay    float64   // transport time to the store To

	// Limits, Ideal and Setpoint concern the flow, and are set when Paced is.
	Paced    bool
	Limits   Band // must hold while running
	Ideal    Band
	Setpoint float64

	Power      PowerLaw
	DriveNoise float64 // one sigma of the drive's speed and power signals, relative
}

// PowerLaw is a centrifugal pump's shaft power by the affinity laws.
// The zero value means that power says nothing about flow.
type PowerLaw struct {
	Shutoff float64 // at full speed with no flow
	PerFlow float64 // added per L/s at full speed
}

// At returns the power at a speed and a flow.
func (l PowerLaw) At(speed, flow float64) float64 {
	return speed * speed * (l.Shutoff*speed + l.PerFlow*flow)
}

// Flow is the inverse of At. It needs a speed and a PerFlow above zero.
func (l PowerLaw) Flow(speed, power float64) float64 {
	return (power/(speed*speed) - l.Shutoff*speed) / l.PerFlow
}

// Envelope bounds the difference between the real plant and its description.
type Envelope struct {
	Gain       float64 // each mover's flow may be off by this fraction, and change at any time
	LevelError float64 // largest error of a level reading
	SideFlow   float64 // largest unmodelled flow into or out of a store
	SideVolume float64 // most that the side flow adds up to after a stop request
}

// Sign returns +1 if the mover fills the store, -1 if it empties it, and otherwise 0.
func (m *Mover) Sign(store int) float64 {
	switch store {
	case m.To:
		return 1
	case m.From:
		return -1
	}
	return 0
}

// SteadyFlow returns the flow that a mover settles at when all movers hold the given speeds.
func (p *Plant) SteadyFlow(mover int, speeds []float64) float64 {
	m := &p.Movers[mover]
	speed := speeds[mover]
	if m.Curve != 1 {
		speed = math.Pow(speed, m.Curve)
	}
	return speed * m.reach(speeds)
}

// reach is the mover's flow at full speed while the others hold the given speeds.
func (m *Mover) reach(speeds []float64) float64 {
	share := 1.0
	for j, c := range m.Coupling {
		share -= c * speeds[j]
	}
	return m.Gain * share
}

// Demands fills flows with the steady flow of every mover at the given speeds.
func (p *Plant) Demands(flows, speeds []float64) {
	for i := range p.Movers {
		flows[i] = p.SteadyFlow(i, speeds)
	}
}

// Speeds is the inverse of Demands. A mover that cannot reach its flow gets full speed.
func (p *Plant) Speeds(speeds, flows []float64) {
	clear(speeds)
	// A mover's couplings add up to at most a half, so the iteration contracts.
	for range 100 {
		change := 0.0
		for i := range p.Movers {
			m := &p.Movers[i]
			speed := Band{0, 1}.Clamp(flows[i] / m.reach(speeds))
			if m.Curve != 1 {
				speed = math.Pow(speed, 1/m.Curve)
			}
			change += math.Abs(speed - speeds[i])
			speeds[i] = speed
		}
		if change < 1e-7 {
			return
		}
	}
}

// SafeDemand returns the modelled flows of a paced mover at which every plant
// in the envelope keeps the mover's limits. It is empty (Low > High) if there are none.
func (p *Plant) SafeDemand(mover int) Band {
	limits := p.Movers[mover].Limits
	return Band{limits.Low / (1 - p.Envelope.Gain), limits.High / (1 + p.Envelope.Gain)}
}

// Balancer returns the first free mover that fills or empties a store.
func (p *Plant) Balancer(store int) (mover int, ok bool) {
	for i := range p.Movers {
		if !p.Movers[i].Paced && p.Movers[i].Sign(store) != 0 {
			return i, true
		}
	}
	return 0, false
}

// SetpointSpeeds returns the speeds at which the paced movers give their setpoints and the balancers match them.
func (p *Plant) SetpointSpeeds() []float64 {
	speeds, flows := make([]float64, len(p.Movers)), make([]float64, len(p.Movers))
	for i := range p.Movers {
		flows[i] += p.Movers[i].Setpoint
		for s := range p.Stores {
			if free, ok := p.Balancer(s); ok {
				flows[free] -= p.Movers[free].Sign(s) * p.Movers[i].Sign(s) * p.Movers[i].Setpoint
			}
		}
	}
	p.Speeds(speeds, flows)
	return speeds
}

// Throughput returns the flow through a store when its paced movers are at their setpoints.
func (p *Plant) Throughput(store int) float64 {
	var in, out float64
	for i := range p.Movers {
		switch m := &p.Movers[i]; store {
		case m.To:
			in += m.Setpoint
		case m.From:
			out += m.Setpoint
		}
	}
	return max(in, out)
}
