package plant

import "math"

// Model is a plant in motion, advanced in steps of one fixed length.
// Its exported fields are its whole state; a simulator upsets them and an estimator corrects them.
type Model struct {
	Stores []StoreState `json:"stores"`
	Movers []MoverState `json:"movers"`

	plant *Plant
	dt    float64
	laws  []stepLaw
	mean  []float64 // scratch: each speed averaged over the step
}

// StoreState is the state of one store.
type StoreState struct {
	Level float64 `json:"level"`
	Side  float64 `json:"side"` // flow into the store that no mover explains
}

// MoverState is the state of one mover.
type MoverState struct {
	Speed   float64 `json:"speed"`
	Flow    float64 `json:"flow"`
	Gain    float64 `json:"gain"`    // relative to the description's
	Left    float64 `json:"left"`    // volume that entered the mover in the last step
	Arrived float64 `json:"arrived"` // volume that reached its far end in the last step

	// Pipe is a ring of the volumes that arrive in the coming steps, the next one at Head.
	Pipe []float64 `json:"pipe"`
	Head int       `json:"head"`
}

// stepLaw holds what a mover's lag and delay come to in one step.
type stepLaw struct {
	decay float64 // share of the gap to the steady flow that is left after a step
	late  float64 // share of a step's volume that arrives a step after the rest
}

// NewModel returns the plant at rest, with every level at its setpoint.
func NewModel(p *Plant, dt float64) *Model {
	m := &Model{
		Stores: make([]StoreState, len(p.Stores)),
		Movers: make([]MoverState, len(p.Movers)),
		plant:  p,
		dt:     dt,
		laws:   make([]stepLaw, len(p.Movers)),
		mean:   make([]float64, len(p.Movers)),
	}
	for s := range p.Stores {
		m.Stores[s].Level = p.Stores[s].Setpoint
	}
	for i := range p.Movers {
		steps, late := math.Modf(p.Movers[i].Delay / dt)
		m.laws[i] = stepLaw{decay: math.Exp(-dt / p.Movers[i].Lag), late: late}
		m.Movers[i] = MoverState{Gain: 1, Pipe: make([]float64, int(steps)+2)}
	}
	return m
}

// Plant returns the description that the model follows.
func (m *Model) Plant() *Plant { return m.plant }

// CopyFrom takes the state of another model of the same plant and step.
func (m *Model) CopyFrom(other *Model) {
	copy(m.Stores, other.Stores)
	for i := range m.Movers {
		pipe := m.Movers[i].Pipe
		m.Movers[i] = other.Movers[i]
		m.Movers[i].Pipe = pipe
		copy(pipe, other.Movers[i].Pipe)
	}
}

// Step holds the speed commands for one step. A full store spills and an empty one stays at zero.
func (m *Model) Step(commands []float64) {
	m.Move(commands)
	for s := range m.Stores {
		store := &m.Stores[s]
		in, out := m.Exchange(s)
		store.Level = Band{0, m.plant.Stores[s].Capacity}.Clamp(store.Level + in - out + store.Side*m.dt)
	}
}

// Move is Step without the stores, for callers that keep their own account of the levels.
func (m *Model) Move(commands []float64) {
	for i := range m.Movers {
		state := &m.Movers[i]
		most := m.plant.Movers[i].Ramp * m.dt
		switch gap := commands[i] - state.Speed; {
		case gap == 0:
			m.mean[i] = state.Speed
		case math.Abs(gap) <= most:
			m.mean[i] = commands[i] - gap*math.Abs(gap)/(2*most)
			state.Speed = commands[i]
		default:
			most = math.Copysign(most, gap)
			m.mean[i] = state.Speed + most/2
			state.Speed += most
		}
	}
	for i := range m.Movers {
		state, law := &m.Movers[i], m.laws[i]
		steady := state.Gain * m.plant.SteadyFlow(i, m.mean)
		flow := steady + (state.Flow-steady)*law.decay
		if math.Abs(flow) < 1e-12 { // a stopped mover would otherwise decay into slow denormals
			flow = 0
		}
		state.Left = steady*m.dt - m.plant.Movers[i].Lag*(flow-state.Flow)
		state.Flow = flow
		state.carry(law.late)
	}
}

// carry puts the volume that has just left into the far slots of the ring and takes out the nearest.
func (s *MoverState) carry(late float64) {
	last := s.Head - 1
	if last < 0 {
		last += len(s.Pipe)
	}
	before := last - 1
	if before < 0 {
		before += len(s.Pipe)
	}
	s.Pipe[last] = s.Left * late
	s.Pipe[before] += s.Left * (1 - late)
	s.Arrived, s.Pipe[s.Head] = s.Pipe[s.Head], 0
	if s.Head++; s.Head == len(s.Pipe) {
		s.Head = 0
	}
}

// Exchange returns the volumes that movers put into and took from a store in the last step.
func (m *Model) Exchange(store int) (in, out float64) {
	for i := range m.Movers {
		switch store {
		case m.plant.Movers[i].To:
			in += m.Movers[i].Arrived
		case m.plant.Movers[i].From:
			out += m.Movers[i].Left
		}
	}
	return in, out
}

// InTransit returns the volume that has left the mover and not yet arrived.
func (s *MoverState) InTransit() float64 {
	sum := 0.0
	for _, v := range s.Pipe {
		sum += v
	}
	return sum
}

// Coasting returns the volumes that would still enter and leave a store if every mover were switched off now.
func (m *Model) Coasting(store int) (in, out float64) {
	for i := range m.Movers {
		mover, state := &m.plant.Movers[i], &m.Movers[i]
		// The drive ramps down in Speed/Ramp seconds; other movers can only lessen the flow meanwhile.
		rampDown := state.Gain * mover.Gain * math.Pow(state.Speed, mover.Curve+1) / ((mover.Curve + 1) * mover.Ramp)
		switch volume := rampDown + state.Flow*mover.Lag; store {
		case mover.To:
			in += volume + state.InTransit()
		case mover.From:
			out += volume
		}
	}
	return in, out
}
