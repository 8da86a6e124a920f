package plant

import "math"

// Trigger begins an interval: from now each timed mover runs for as long as its command says.
func (m *Model) Trigger() {
	for i := range m.Movers {
		m.Movers[i].Timer = 0
	}
}

// Nearest returns the command that comes nearest to one from Snap, given the mover's rate limit and its
// least times on and off, for a step of one Period. A timed mover's pulse can only be shortened once it has begun.
func (m *Model) Nearest(mover int, command float64) float64 {
	drive, state := &m.plant.Movers[mover], &m.Movers[mover]
	running := state.Command > 0
	switch {
	case drive.Kind == Timed && state.Timer > 0:
		return min(command, state.Command)
	case !running && (command == 0 || state.Held < drive.MinOff):
		return 0
	case command == 0 && state.Held < drive.MinOn:
		command = drive.MinSpeed
	}
	if drive.Rate == 0 {
		return command
	}
	from, most := max(state.Command, drive.MinSpeed), drive.Rate*Period
	if command == 0 && from-most <= drive.MinSpeed {
		return 0
	}
	return Band{max(from-most, drive.MinSpeed), from + most}.Clamp(command)
}

// drive advances each mover's speed and flow, and sets the volume that it takes. The projector spends most of its time here.
func (m *Model) drive(commands []float64) {
	states := m.Movers
	movers, laws, mean, bent := m.plant.Movers[:len(states)], m.laws[:len(states)], m.mean[:len(states)], m.bent[:len(states)]
	for i, command := range commands[:len(states)] {
		state := &states[i]
		if (command > 0) != (state.Command > 0) {
			state.Held = 0
		}
		state.Command, state.Held = command, state.Held+m.dt
		from, to, most, ramping := state.Speed, command, movers[i].Ramp*m.dt, 1.0
		switch gap := command - from; {
		case gap == 0 || most == 0:
			ramping = 0
		case gap > most:
			to = from + most
		case gap < -most:
			to = from - most
		default:
			ramping = math.Abs(gap) / most
		}
		state.Speed, mean[i] = to, to-(to-from)*ramping/2
		if bent[i] = mean[i]; movers[i].Curve != 1 {
			bent[i] = meanPower(from, to, ramping, movers[i].Curve)
		}
	}
	for i := range states {
		mover, state := &movers[i], &states[i]
		if mover.Kind == Timed {
			m.pulse(mover, state)
			continue
		}
		steady := state.Gain * bent[i] * mover.reach(mean)
		flow := steady + (state.Flow-steady)*laws[i].decay
		if flow < 1e-12 && flow > -1e-12 { // a stopped mover would otherwise decay into slow denormals
			flow = 0
		}
		state.Left = steady*m.dt - mover.Lag*(flow-state.Flow)
		state.Flow = flow
	}
}

// meanPower returns the mean of a power of speed over a step, of which the given share goes on a ramp and the rest at its end.
func meanPower(from, to, share, power float64) float64 {
	if share < 1e-6 {
		return math.Pow(to, power)
	}
	ramp := (math.Pow(to, power+1) - math.Pow(from, power+1)) / ((power + 1) * (to - from))
	return share*ramp + (1-share)*math.Pow(to, power)
}

// pulse is the PLC's timer: the mover is on from the trigger until its duration has passed.
func (m *Model) pulse(mover *Mover, state *MoverState) {
	step, duration := Band{state.Timer, state.Timer + m.dt}, state.Command*m.plant.Interval()
	state.Speed = (step.Clamp(duration) - step.Low) / m.dt
	state.Left = state.Gain * mover.Gain * positive(step.Clamp(duration)-step.Clamp(mover.Timer.SpinUp))
	state.Flow, state.Timer = state.Left/m.dt, step.High
}

// Outlook gives the volumes that will pass one end of a mover, step after step, if every drive keeps
// its present speed and no timed mover runs. It is many times quicker than stepping a model.
type Outlook struct {
	// Steady is the volume of a step in the end. After Irregular steps the difference from it shrinks by Decay in each.
	Steady, Decay float64
	Irregular     int

	gap, late, last float64
	pipe            []float64
	head, step      int
}

// Outlook looks ahead at a mover's far end, or else at its near one. It holds until the model is changed.
func (m *Model) Outlook(o *Outlook, mover int, far bool) {
	state, law := &m.Movers[mover], m.laws[mover]
	*o = Outlook{Decay: law.decay}
	if drive := &m.plant.Movers[mover]; drive.Kind != Timed {
		for i := range m.Movers {
			m.mean[i] = m.Movers[i].Speed
		}
		steady := state.Gain * m.plant.SteadyFlow(mover, m.mean)
		o.Steady, o.gap = steady*m.dt, drive.Lag*(state.Flow-steady)*(1-law.decay)
	}
	if far {
		o.pipe, o.head, o.late, o.Irregular = state.Pipe, state.Head, law.late, len(state.Pipe)
	}
}

// Next returns the volume of the next step.
func (o *Outlook) Next() (volume float64) {
	if o.step++; o.step < len(o.pipe) {
		volume = o.pipe[o.head]
		if o.head++; o.head == len(o.pipe) {
			o.head = 0
		}
		if o.step < len(o.pipe)-1 {
			return volume
		}
	}
	left := o.Steady + o.gap
	volume += left*(1-o.late) + o.last*o.late
	o.gap, o.last = o.gap*o.Decay, left
	return volume
}
