package plant

import "math"

// Kind is how a mover is driven.
type Kind uint8

// The kinds.
const (
	Variable Kind = iota // its command is a fraction of full speed: 0, or from MinSpeed to 1
	OnOff                // its command is 0 or 1
	Timed                // its command is the share of a decision's interval for which the PLC runs it
)

// Mover is a pump or a conveyor, with its drive.
type Mover struct {
	Name     string
	Kind     Kind
	From, To int // index of a store, or Outside

	Ramp     float64   // the drive's largest change of speed in a second; 0 if it follows at once
	MinSpeed float64   // the slowest that it runs; 1 for an OnOff mover
	Timer    Timer     // of a Timed mover
	Gain     float64   // flow at full speed
	Curve    float64   // flow grows as speed to this power
	Coupling []float64 // by mover: the share of this one's flow lost when that one runs at full speed
	Lag      float64   // time constant of the flow
	Delay    float64   // transport time to the store To

	// What the mover's commands must keep to, except in a trip. Each may be 0 for none.
	Rate          float64 // largest change of a running mover's command in a second
	MinOn, MinOff float64 // seconds

	// Limits, Ideal and Setpoint concern the flow, and are set when Paced is.
	Paced    bool
	Limits   Band // must hold while running
	Ideal    Band
	Setpoint float64

	Power      PowerLaw // at most one of Power and Draw is set
	Draw       Draw
	DriveNoise float64 // one sigma of the drive's speed and power signals, relative

	// Owner and Usual follow from the rest of the plant.
	Owner int     // the store for whose sake the mover is overridden, or Outside if there is none
	Usual float64 // the flow when paced movers are at their setpoints, demands are usual and levels are steady
}

// Timer is the durations that a timed mover can be given, in seconds: SpinUp and then whole Ticks, up to Span more.
type Timer struct {
	SpinUp float64 // it draws power and moves nothing
	Span   float64
	Tick   float64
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

// Draw is the power of a mover that takes the same whatever it carries: straight lines between three speeds.
type Draw struct{ Off, Least, Full float64 }

// PowerAt returns the drive's power at a speed and a flow, or 0 if the description does not say.
func (m *Mover) PowerAt(speed, flow float64) float64 {
	switch d := m.Draw; {
	case d == Draw{}:
		return m.Power.At(speed, flow)
	case speed >= 1:
		return d.Full
	case speed < m.MinSpeed:
		return d.Off + (d.Least-d.Off)*speed/m.MinSpeed
	case speed == 0:
		return d.Off
	default:
		return d.Least + (d.Full-d.Least)*(speed-m.MinSpeed)/(1-m.MinSpeed)
	}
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

// MostFlow returns the largest flow that a mover can have while it keeps its limits, when its gain is off by a fraction.
func (m *Mover) MostFlow(gainError float64) float64 {
	if most := m.Gain * (1 + gainError); !m.Paced || most < m.Limits.High {
		return most
	}
	return m.Limits.High
}

// RampTime returns the seconds that the drive takes from off to full speed.
func (m *Mover) RampTime() float64 {
	if m.Ramp == 0 {
		return 0
	}
	return 1 / m.Ramp
}

// Sluggishness returns the most seconds that can pass before the drive has followed any change of command.
func (m *Mover) Sluggishness() float64 {
	seconds := m.RampTime() + max(m.MinOn, m.MinOff)
	if m.Rate > 0 {
		seconds += 1 / m.Rate
	}
	return seconds
}

// Snap returns the command that a mover can take for a speed from 0 to 1: the nearest or, for a timed mover, the next below.
func (p *Plant) Snap(mover int, speed float64) float64 {
	m := &p.Movers[mover]
	switch {
	case m.Kind == Timed:
		const rounding = 1e-5 // of a speed in a record
		return p.duty(m, (speed+rounding)*p.Interval()-m.Timer.SpinUp)
	case speed >= m.MinSpeed:
		return speed
	case speed >= m.MinSpeed/2:
		return m.MinSpeed
	}
	return 0
}

// Command returns the command for an action from 0 to 1, which spans the ways in which a mover
// can run: from its least speed to full, from its shortest pulse to its longest, or off and on.
func (p *Plant) Command(mover int, action float64) float64 {
	switch m := &p.Movers[mover]; m.Kind {
	case Timed:
		return p.duty(m, m.Timer.Span*action)
	case OnOff:
		return p.Snap(mover, action)
	default:
		return m.MinSpeed + (1-m.MinSpeed)*action
	}
}

// duty returns the command of the longest pulse that carries material for no more than the given seconds.
func (p *Plant) duty(m *Mover, seconds float64) float64 {
	if seconds < 0 {
		return 0
	}
	ticks := math.Floor(min(seconds, m.Timer.Span) / m.Timer.Tick)
	return min((m.Timer.SpinUp+ticks*m.Timer.Tick)/p.Interval(), 1)
}
