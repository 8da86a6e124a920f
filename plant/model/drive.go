package model

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// stepLaw holds what a mover's lag and delay come to in one step.
type stepLaw struct {
	decay float64 // share of the gap to the steady flow that is left after a step
	late  float64 // share of a step's volume that arrives a step after the rest
}

func newStepLaw(m *plant.Mover, dt float64) stepLaw {
	_, late := math.Modf(m.Delay / dt)
	return stepLaw{decay: math.Exp(-dt / m.Lag), late: late}
}

// drive advances each mover's speed and flow, and sets the volume that it takes.
// The projector spends most of its time here.
func (m *Model) drive(commands []float64) {
	states := m.Movers
	movers := m.plant.Movers[:len(states)]
	for _, i := range m.stepped {
		m.turn(i, commands[i], m.dt)
	}
	if m.hydraulic {
		for _, i := range m.stepped {
			m.gains[i] = states[i].Gain
		}
		m.plant.HydraulicFlows(m.steady, m.bent, m.falls, m.gains)
	}
	for _, i := range m.stepped {
		mover, state := &movers[i], &states[i]
		var steady float64
		switch {
		case mover.TakesDuration():
			m.pulse(mover, state)
			continue
		case mover.Hydraulic():
			steady = m.steady[i]
		default:
			steady = state.Gain * m.bent[i] * mover.Reach(m.mean)
		}
		flow := steady + (state.Flow-steady)*m.laws[i].decay
		if flow < 1e-12 && flow > -1e-12 { // a stopped mover would otherwise decay into slow denormals
			flow = 0
		}
		state.Left = steady*m.dt - mover.Lag*(flow-state.Flow)
		state.Flow = flow
	}
}

// turn holds a command for some seconds. It keeps the mover's times, ramps its drive, and notes its mean speed.
func (m *Model) turn(i int, command, seconds float64) {
	mover, state := &m.plant.Movers[i], &m.Movers[i]
	on := command > 0
	if on != (state.Command > 0) {
		state.Held = 0
		if on {
			state.SinceStart = 0
		}
	}
	state.Command = command
	state.Held += seconds
	state.SinceStart += seconds
	if on {
		state.RunTime += seconds
	}

	from, to, most := state.Speed, command, mover.Ramp*seconds
	ramping := 1.0 // the share of the time that goes on the ramp
	gap := command - from
	switch {
	case gap == 0 || most == 0:
		ramping = 0
	case gap > most:
		to = from + most
	case gap < -most:
		to = from - most
	default:
		ramping = math.Abs(gap) / most
	}
	mean := to - (to-from)*ramping/2
	state.Speed, m.mean[i], m.bent[i] = to, mean, mean
	switch {
	case mover.Curve != 1:
		m.bent[i] = meanPower(from, to, ramping, mover.Curve)
	case ramping > 0 && m.lean[i] != 0:
		m.bent[i] = m.lean[i].Further(from, to)
	}
}

// meanPower returns the mean of a power of speed over a step,
// of which the given share goes on a ramp and the rest at its end.
func meanPower(from, to, share, power float64) float64 {
	if share < 1e-6 {
		return math.Pow(to, power)
	}
	ramp := (math.Pow(to, power+1) - math.Pow(from, power+1)) / ((power + 1) * (to - from))
	return share*ramp + (1-share)*math.Pow(to, power)
}

// pulse is the PLC's timer: the mover is on from the trigger until its duration has passed.
func (m *Model) pulse(mover *plant.Mover, state *MoverState) {
	step := plant.Band{Low: state.Timer, High: state.Timer + m.dt}
	end := step.Clamp(state.Command * m.plant.Interval())
	state.Speed = (end - step.Low) / m.dt
	state.Left = state.Gain * mover.Gain * positive(end-step.Clamp(mover.Timer.SpinUp))
	state.Flow = state.Left / m.dt
	state.Timer = step.High
}

// Carrying returns the share of the next step for which a timed mover carries material, under a command.
func (m *Model) Carrying(mover int, command float64) float64 {
	state := MoverState{Command: command, Timer: m.Movers[mover].Timer, Gain: 1}
	m.pulse(&m.plant.Movers[mover], &state)
	return state.Flow / m.plant.Movers[mover].Gain
}

// Trigger begins an interval: from now each timed mover runs for as long as its command says.
func (m *Model) Trigger() {
	for i := range m.Movers {
		m.Movers[i].Timer = 0
	}
}

// RunSignal reports whether a mover's run signal is on, under a command that is given now.
// A timed mover's is on only in the scan that begins a pulse.
func (m *Model) RunSignal(mover int, command float64) bool {
	return command > 0 && (m.plant.Movers[mover].Kind != plant.Timed || m.Movers[mover].Timer == 0)
}

// Pulse tells a mover that its run signal has come on. Only a timed mover has a timer to start.
func (m *Model) Pulse(mover int) {
	if m.plant.Movers[mover].TakesDuration() {
		m.Movers[mover].Timer = 0
	}
}

// carry puts the volumes that have just left into the far slots of the rings, and takes out the nearest.
func (m *Model) carry() {
	for _, i := range m.stepped {
		s, late := &m.Movers[i], m.laws[i].late
		last := s.Next - 1
		if last < 0 {
			last += len(s.Pipe)
		}
		before := last - 1
		if before < 0 {
			before += len(s.Pipe)
		}
		s.Pipe[last] = s.Left * late
		s.Pipe[before] += s.Left * (1 - late)
		s.Arrived = s.Pipe[s.Next]
		s.Pipe[s.Next] = 0
		s.Next++
		if s.Next == len(s.Pipe) {
			s.Next = 0
		}
	}
}

// Hold puts a mover into the state of having had a speed and a flow for ever.
func (m *Model) Hold(mover int, speed, flow float64) {
	m.Movers[mover].Command = speed
	m.Movers[mover].Speed = speed
	m.holdFlow(mover, flow)
}

func (m *Model) holdFlow(mover int, flow float64) {
	state := &m.Movers[mover]
	state.Flow, state.Next = flow, 0
	for k := range state.Pipe {
		state.Pipe[k] = flow * m.dt * plant.Band{High: 1}.Clamp(m.plant.Movers[mover].Delay/m.dt-float64(k))
	}
}

// AtEnd returns the volume that passed a mover's far end in the last step, or else its near one.
func (s *MoverState) AtEnd(far bool) float64 {
	if far {
		return s.Arrived
	}
	return s.Left
}

// InTransit returns the volume that has left the mover and not yet arrived.
func (s *MoverState) InTransit() float64 {
	sum := 0.0
	for _, v := range s.Pipe {
		sum += v
	}
	return sum
}
