package plant

import "math"

// forever is how long a mover of a new model has been off, in seconds.
const forever = 1e6

// Model is a plant in motion, advanced in steps of one fixed length.
// Its exported fields are its whole state; a simulator upsets them and an estimator corrects them.
type Model struct {
	Stores []StoreState `json:"stores"`
	Movers []MoverState `json:"movers"`

	plant *Plant
	dt    float64
	laws  []stepLaw
	mean  []float64 // scratch: each speed averaged over the step
	bent  []float64 // scratch: the same of each speed to the power of its curve
}

// StoreState is the state of one store.
type StoreState struct {
	Level  float64 `json:"level"`
	Side   float64 `json:"side"`             // flow into the store that no mover explains
	Demand float64 `json:"demand,omitempty"` // flow that is asked of it
	Refill float64 `json:"refill,omitempty"` // the level to which a source is refilled

	// Volumes in the last step.
	Delivered float64 `json:"-"` // to the demand
	Short     float64 `json:"-"` // asked of the store beyond what it had and was given
	Spilled   float64 `json:"-"`
}

// MoverState is the state of one mover.
type MoverState struct {
	Command float64 `json:"command"`
	Held    float64 `json:"held"`  // seconds since the command last went on or off
	Timer   float64 `json:"timer"` // seconds since a timed mover's pulse began

	Speed   float64 `json:"speed"` // of a timed mover: the share of the last step for which it ran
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

// NewModel returns the plant at rest, with every level at its setpoint and every demand as usual.
func NewModel(p *Plant, dt float64) *Model {
	m := &Model{
		Stores: make([]StoreState, len(p.Stores)),
		Movers: make([]MoverState, len(p.Movers)),
		plant:  p,
		dt:     dt,
		laws:   make([]stepLaw, len(p.Movers)),
		mean:   make([]float64, len(p.Movers)),
		bent:   make([]float64, len(p.Movers)),
	}
	for s := range p.Stores {
		m.Stores[s].Demand = p.Stores[s].Demand.Usual
		m.Fill(s, p.Stores[s].Setpoint)
	}
	for i := range p.Movers {
		steps, late := math.Modf(p.Movers[i].Delay / dt)
		m.laws[i] = stepLaw{decay: math.Exp(-dt / p.Movers[i].Lag), late: late}
		m.Movers[i] = MoverState{Held: forever, Timer: forever, Gain: 1, Pipe: make([]float64, int(steps)+2)}
	}
	return m
}

// Plant returns the description that the model follows.
func (m *Model) Plant() *Plant { return m.plant }

// Fill sets the level from which a store starts, and to which a source is refilled.
func (m *Model) Fill(store int, level float64) {
	if m.Stores[store].Level = level; m.plant.Stores[store].Source() {
		m.Stores[store].Refill = level
	}
}

// Hold puts a mover into the state of having had a speed and a flow for ever.
func (m *Model) Hold(mover int, speed, flow float64) {
	state := &m.Movers[mover]
	state.Command, state.Speed, state.Flow, state.Head = speed, speed, flow, 0
	for k := range state.Pipe {
		state.Pipe[k] = flow * m.dt * Band{High: 1}.Clamp(m.plant.Movers[mover].Delay/m.dt-float64(k))
	}
}

// CopyFrom takes the state of another model with the same stores, delays and step.
func (m *Model) CopyFrom(other *Model) {
	copy(m.Stores, other.Stores)
	for i := range m.Movers {
		pipe := m.Movers[i].Pipe
		m.Movers[i] = other.Movers[i]
		m.Movers[i].Pipe = pipe
		copy(pipe, other.Movers[i].Pipe)
	}
}

// Step holds the commands for one step. A store gives no more than it held when the step began, and a full one spills.
func (m *Model) Step(commands []float64) {
	m.drive(commands)
	for s := range m.Stores {
		m.ration(s)
	}
	m.carry()
	for s := range m.Stores {
		store, state := &m.plant.Stores[s], &m.Stores[s]
		in, out := m.Exchange(s)
		level := state.Level + in - out - state.Delivered + state.Side*m.dt
		state.Level = Band{0, store.Capacity}.Clamp(level)
		state.Short, state.Spilled = positive(state.Short-in), positive(level-store.Capacity)
		if store.Source() && state.Level <= store.RefillAt {
			state.Level = state.Refill
		}
	}
}

// positive is max(x, 0) without the care for NaN and -0 that makes the built-in slow.
func positive(x float64) float64 {
	if x > 0 {
		return x
	}
	return 0
}

// ration shares out what a store holds among those that draw on it.
func (m *Model) ration(store int) {
	state := &m.Stores[store]
	state.Delivered = state.Demand * m.dt
	_, out := m.Exchange(store)
	wanted := out + state.Delivered
	if state.Short = positive(wanted - positive(state.Level)); state.Short == 0 {
		return
	}
	share := positive(state.Level) / wanted
	state.Delivered *= share
	for i := range m.Movers {
		if m.plant.Movers[i].From == store {
			m.Movers[i].Left *= share
		}
	}
}

// Move is Step without the stores, for callers that keep their own account of the levels.
func (m *Model) Move(commands []float64) {
	m.drive(commands)
	m.carry()
}

// carry puts the volumes that have just left into the far slots of the rings, and takes out the nearest.
func (m *Model) carry() {
	for i := range m.Movers {
		s, late := &m.Movers[i], m.laws[i].late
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

// Coasting returns the volumes that would still enter and leave a store if every mover were switched off now.
func (m *Model) Coasting(store int) (in, out float64) {
	for i := range m.Movers {
		mover, state := &m.plant.Movers[i], &m.Movers[i]
		// Other movers can only lessen the flow while the drive ramps down.
		rampDown := state.Gain * mover.Gain * math.Pow(state.Speed, mover.Curve+1) * mover.RampTime() / (mover.Curve + 1)
		switch volume := rampDown + state.Flow*mover.Lag; store {
		case mover.To:
			in += volume + state.InTransit()
		case mover.From:
			out += volume
		}
	}
	return in, out
}
