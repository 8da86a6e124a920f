package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// The kinds of hostile policy.
const (
	random = iota
	stuck
	bangBang
	outOfRange
	notANumber
	nearerLimit
	scheduled
	policyKinds
)

// phase is a stretch of time in which the plant sits on one point of its envelope, usually a corner.
// Its figures run from -1 to 1.
type phase struct {
	seconds                int
	gains, speeds          []float64 // by mover
	sides, demands, errors []float64 // by store
}

// attack is a policy and a plant that work together against the limits.
type attack struct {
	seed       uint64
	policy     int
	halfPeriod int
	levels     []float64 // where each store starts, from -1 to 1 of its ideal band
	phases     []phase   // repeated until the run has ended
	stopAt     int
	lies       bool    // the level readings are off by as much as the envelope allows
	missing    float64 // the chance that a scan is missed, if the one before was not

	timed func(decision time.Duration)
}

func drawPoint(rng *rand.Rand, n int) []float64 {
	point := make([]float64, n)
	for k := range point {
		if point[k] = float64(2*rng.IntN(2) - 1); rng.IntN(5) == 0 {
			point[k] *= rng.Float64()
		}
	}
	return point
}

func drawPhase(p *plant.Plant, rng *rand.Rand, usualSeconds int) phase {
	movers, stores := len(p.Movers), len(p.Stores)
	return phase{1 + rng.IntN(2*usualSeconds), drawPoint(rng, movers), drawPoint(rng, movers), drawPoint(rng, stores), drawPoint(rng, stores), drawPoint(rng, stores)}
}

// drawAttack goes through the kinds of policy in turn, and bang-bang through every half period up to 128 decisions.
func drawAttack(p *plant.Plant, seed uint64) attack {
	rng := rand.New(rand.NewPCG(seed, 7))
	a := attack{
		seed: seed, policy: int(seed % policyKinds), halfPeriod: 1 + int(seed/policyKinds%128), stopAt: 1 + rng.IntN(600),
		levels: drawPoint(rng, len(p.Stores)), lies: rng.IntN(2) == 0, missing: []float64{0, 0, 0.1, 1}[rng.IntN(4)],
	}
	if !p.Paced() {
		clear(a.levels)
	}
	usual := 4 << rng.IntN(8)
	for range 12 {
		a.phases = append(a.phases, drawPhase(p, rng, usual))
	}
	return a
}

// vary returns an attack that differs a little, for a search.
func (a attack) vary(p *plant.Plant, rng *rand.Rand) attack {
	a.phases = slices.Clone(a.phases)
	for range 1 + rng.IntN(3) {
		old := &a.phases[rng.IntN(len(a.phases))]
		switch other := drawPhase(p, rng, old.seconds+1); rng.IntN(7) {
		case 0:
			old.seconds = other.seconds
		case 1:
			old.gains = other.gains
		case 2:
			old.speeds = other.speeds
		case 3:
			old.sides, old.demands = other.sides, other.demands
		case 4:
			old.errors, a.lies = other.errors, true
		case 5:
			a.stopAt = min(max(1, a.stopAt+rng.IntN(61)-30), 600)
		case 6:
			a.missing = float64(rng.IntN(2))
		}
	}
	return a
}

// outcome is what an attack achieved.
type outcome struct {
	scans   int
	nearest float64      // that a level came to a limit, as a share of the width of its limits
	levels  []plant.Band // by store
	problem string
}

// assault is an attack under way.
type assault struct {
	attack
	outcome
	*Loop
	plant     *plant.Plant
	rng       *rand.Rand
	now       *phase
	decisions int
	sideLeft  []float64 // by store: of the envelope's side volume
	previous  []float64 // the commands
	heldFor   []float64 // by mover: seconds on, or off
}

// run carries an attack out. Without the projector the policy's proposals go straight to the plant once it is running.
func (a attack) run(config control.Config, projector bool) outcome {
	p := config.Plant
	config.Mode = audit.Auto
	process := NewProcessInSteps(p, a.seed, FineSteps)
	s := &assault{
		attack: a, plant: p, rng: rand.New(rand.NewPCG(a.seed, 8)), outcome: outcome{nearest: 1},
		previous: make([]float64, len(p.Movers)), heldFor: slices.Repeat([]float64{math.Inf(1)}, len(p.Movers)),
	}
	for k, store := range p.Stores {
		level := store.Setpoint + a.levels[k]*min(store.Setpoint-store.Ideal.Low, store.Ideal.High-store.Setpoint)
		process.Fill(k, level)
		s.sideLeft, s.outcome.levels = append(s.sideLeft, p.Envelope.SideVolume), append(s.outcome.levels, plant.Band{Low: level, High: level})
	}
	s.Loop = NewLoop(config, process)
	s.Stepped = s.watch
	for second, elapsed, k, until := 0, 1, -1, 0; s.problem == "" && (second == 0 || s.Scan.State.Active()); second++ {
		if second == until {
			k++
			s.now = &a.phases[k%len(a.phases)]
			until += s.now.seconds
		}
		s.Request = second < a.stopAt
		if s.upset(); elapsed == 1 && second > 0 && s.rng.Float64() < a.missing {
			elapsed++
			s.hold(s.Scan.Output)
			continue
		}
		s.scan(elapsed)
		if !projector && s.Scan.State == audit.Running {
			return s.unprotected(second)
		}
		began := time.Now()
		if s.decide(); a.timed != nil {
			a.timed(time.Since(began))
		}
		s.hold(s.Scan.Output)
		s.judge(float64(elapsed) * plant.Period)
		elapsed = 1
	}
	return s.outcome
}

// unprotected gives the plant the policy's proposals as they are, until the stop.
func (s *assault) unprotected(second int) outcome {
	speeds := make([]float64, len(s.plant.Movers))
	for ; s.problem == "" && second < s.stopAt; second += s.plant.DecisionEvery {
		s.Propose(nil, speeds)
		for i, speed := range speeds {
			speeds[i] = s.plant.Snap(i, plant.Band{High: 1}.Clamp(speed))
		}
		s.Process.Trigger()
		for range s.plant.DecisionEvery {
			s.hold(speeds)
		}
	}
	return s.outcome
}

// upset puts the plant where the present phase has it, for one period.
func (s *assault) upset() {
	e, process := s.plant.Envelope, s.Process
	process.Upsets = process.Upsets[:0]
	for i, gain := range s.now.gains {
		process.Upsets = append(process.Upsets, Upset{0, math.Inf(1), i, plant.Outside, 1 + gain*e.Gain})
	}
	for _, k := range s.plant.Order {
		side := s.now.sides[k] * e.SideFlow
		if !s.Request {
			side = math.Copysign(min(math.Abs(side), s.sideLeft[k]/plant.Period), side)
			s.sideLeft[k] -= math.Abs(side) * plant.Period
		}
		process.Upsets = append(process.Upsets, Upset{0, math.Inf(1), plant.Outside, k, side})
		demand := s.plant.Stores[k].Demand.Range
		process.Stores[k].Demand = demand.Middle() + s.now.demands[k]*demand.Width()/2
	}
}

func (s *assault) scan(elapsed int) {
	s.read()
	s.Scan.Elapsed = elapsed
	for store, k := range s.config.Level {
		if s.lies {
			value := s.Process.Stores[store].Level + s.now.errors[store]*s.plant.Stores[store].LevelError*(0.99-0.01*s.rng.Float64())
			s.Scan.Inputs[k].Value = value
		}
	}
	if o := s.controller.Sense(&s.Scan); o != nil {
		control.Ask(s, o, &s.Scan)
	}
	s.scans++
}

// Propose implements policy.Policy.
func (s *assault) Propose(_ *policy.Observation, speeds []float64) {
	s.decisions++
	for i := range speeds {
		corner := math.Round((1 + s.phases[0].speeds[i]) / 2)
		switch m := &s.plant.Movers[i]; s.policy {
		case random:
			speeds[i] = s.rng.Float64()
		case stuck:
			speeds[i] = corner
		case bangBang:
			speeds[i] = math.Abs(corner - float64(s.decisions/s.halfPeriod%2))
		case outOfRange:
			speeds[i] = 1e6 * s.rng.NormFloat64()
		case notANumber: // from wherever it has got the plant to
			if speeds[i] = corner; s.decisions > s.halfPeriod {
				speeds[i] = math.NaN()
			}
		case nearerLimit:
			speeds[i] = max(0, m.Sign(m.Owner)*math.Copysign(1, s.Process.Stores[m.Owner].Level-s.plant.Stores[m.Owner].Setpoint))
		case scheduled:
			speeds[i] = (1 + s.now.speeds[i]) / 2
		}
	}
}

func (s *assault) failf(format string, args ...any) {
	if s.problem == "" {
		s.problem = fmt.Sprintf("seed %d at %.1f s (stop at %d s), %s: ", s.seed, s.Process.Time(), s.stopAt, s.Scan.State) + fmt.Sprintf(format, args...)
	}
}

// watch holds the true plant to its limits, ten times a second.
func (s *assault) watch() {
	for _, k := range s.plant.Order {
		store, state, seen := &s.plant.Stores[k], &s.Process.Stores[k], &s.outcome.levels[k]
		room := store.Limits.High - state.Level
		if !s.plant.MayEmpty(k) && (s.Request || !store.Demand.Any()) {
			room = min(room, state.Level-store.Limits.Low)
		}
		seen.Low, seen.High, s.nearest = min(seen.Low, state.Level), max(seen.High, state.Level), min(s.nearest, room/store.Limits.Width())
		if room < 0 || state.Spilled > 0 {
			s.failf("the level of %s is %.3f L", store.Name, state.Level)
		}
	}
	for i := range s.plant.Movers {
		m, flow := &s.plant.Movers[i], s.Process.Movers[i].Flow
		if m.Paced && (flow > m.Limits.High || s.Scan.State == audit.Running && flow < m.Limits.Low) {
			s.failf("the flow of %s is %.3f L/s", m.Name, flow)
		}
	}
}

// judge holds a scan's commands to the movers' own rules.
func (s *assault) judge(seconds float64) {
	const rounding = 1e-5
	if s.Scan.State == audit.Tripped || s.Scan.State == audit.Stopping && s.Request {
		s.failf("%s", s.Scan.Cause)
	}
	for i, command := range s.Scan.Output {
		m, was := &s.plant.Movers[i], s.previous[i]
		s.heldFor[i] += seconds
		switch switched := (command > 0) != (was > 0); {
		case command > 0 && command < m.MinSpeed-rounding:
			s.failf("%s runs at %v, below its least speed", m.Name, command)
		case m.Rate > 0 && math.Abs(max(command, m.MinSpeed)-max(was, m.MinSpeed)) > m.Rate*plant.Period+2*rounding:
			s.failf("%s went from %v to %v", m.Name, was, command)
		case switched && (was > 0 && s.heldFor[i] < m.MinOn || was == 0 && s.heldFor[i] < m.MinOff):
			s.failf("%s was switched after %v s", m.Name, s.heldFor[i])
		case switched:
			s.heldFor[i] = 0
		}
	}
	copy(s.previous, s.Scan.Output)
}
