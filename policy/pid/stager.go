package pid

import (
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy"
)

const (
	// surplus is by how much a new stage should outdo the load, so that the level turns round.
	surplus = 0.05
	// loadNoise is how far the estimate of a steady load may wander, as a share of the throughput.
	loadNoise = 0.08
	// trimTime is the seconds in which a running pump is taken across its whole range of speeds.
	trimTime = 20
	// wideTurndown is the share of its full flow that a stage must get down to, to be switched early.
	wideTurndown = 0.6
)

// stager holds a level with pumps that are either off or running. Those that run are a stage, and share one speed.
//
// The speed follows the load, and draws the level towards its setpoint. The stage changes only when the level has
// reached an end of its band and the stage cannot turn it round, which uses the whole band and so starts least.
// Its flows are counted in the direction of the pumps.
type stager struct {
	plant *plant.Plant
	store int
	pumps []int
	way   float64 // +1 if the pumps empty the store, and -1 if they fill it

	// How far the level may be from the setpoint, on the side that needs more pumping and on the other.
	moreRoom, lessRoom float64
	step               float64 // the flow of the weakest pump
	settling           float64 // seconds after a switch until its effect can be judged
	deadband           float64 // the smallest change of flow that is worth a move of the drives

	// The pumps that it last set a speed for, and that speed as a share of their range.
	stage model.Set
	share float64

	speeds, flows [plant.MaxMovers]float64
}

func newStager(p *plant.Plant, zone *plant.Zone) *stager {
	store := zone.Stores[0]
	balancer, _ := p.Balancer(store)
	s := &stager{plant: p, store: store, way: -p.Movers[balancer].Sign(store), step: math.Inf(1)}
	for _, i := range zone.Movers {
		m := &p.Movers[i]
		if !m.Paced && m.MinSpeed > 0 && m.Sign(store) == -s.way {
			s.pumps = append(s.pumps, i)
			s.step = min(s.step, m.Gain)
			s.settling = max(s.settling, m.RampTime()+m.Delay+3*m.Lag+2*plant.Period)
		}
	}
	s.deadband = min(loadNoise*p.Throughput(store), s.step/4)
	above, below := stagingRoom(p, store)
	s.moreRoom, s.lessRoom = above, below
	if s.way < 0 {
		s.moreRoom, s.lessRoom = below, above
	}
	return s
}

// stagingRoom returns how far the band reaches above the setpoint and below it. It is the ideal band.
// Where that ends only at a limit, the band keeps clear of it, since the projector would act first.
func stagingRoom(p *plant.Plant, store int) (above, below float64) {
	const clearance = 0.15 // of the width of the limits
	s := &p.Stores[store]
	room := func(ideal, limit float64) float64 {
		room := math.Abs(ideal - s.Setpoint)
		switch {
		case ideal != limit:
		case p.Throughput(store) == 0: // a store that is only for storms is kept empty
			room = 0
		default:
			room = max(room-clearance*s.Limits.Width(), room/2)
		}
		return max(room, 2*s.LevelError)
	}
	return room(s.Ideal.High, s.Limits.High), room(s.Ideal.Low, s.Limits.Low)
}

// propose sets the speeds of its pumps.
func (s *stager) propose(o *policy.Observation, speeds []float64) {
	var stage, failed model.Set
	settled := true
	for _, i := range s.pumps {
		state := &o.Model.Movers[i]
		settled = settled && (state.Held >= s.settling || o.First)
		switch {
		case o.Commands[i] == 0:
		case state.Unavailable:
			failed = failed.With(i)
		default:
			stage = stage.With(i)
		}
	}
	load := s.load(o)
	excess := s.way * (o.Estimate.Stores[s.store].Level - s.plant.Stores[s.store].Setpoint)
	switch {
	case failed != 0 || s.short(stage):
		stage = s.choose(o, stage, load, +1)
	case settled:
		stage = s.restage(o, stage, load, excess)
	}

	returnTime := max(s.moreRoom/s.step, 6/o.Estimate.Bandwidth(s.store), 2*s.settling, 6*s.plant.Interval())
	wanted := load + excess/returnTime
	if o.First || stage != s.stage || math.Abs(wanted-s.flow(o, stage, s.share)) > s.deadband {
		s.stage, s.share = stage, s.shareFor(o, stage, wanted)
	}
	for _, i := range s.pumps {
		speeds[i] = 0
		if stage.Has(i) {
			speeds[i] = s.trim(s.speedRange(o, i), o.Commands[i], s.share)
		}
		speeds[i] = o.Model.Nearest(i, speeds[i])
	}
}

// load returns the flow that the pumps would have to carry for the level to stand still.
func (s *stager) load(o *policy.Observation) float64 {
	net := o.Estimate.Net(s.store)
	for _, i := range s.pumps {
		net -= s.plant.Movers[i].Effect(s.store) * o.Estimate.Movers[i].AtEnd(s.way < 0) / plant.Period
	}
	return s.way * net
}

// speedRange returns the speeds at which a pump may run. It is empty if the pump may not.
func (s *stager) speedRange(o *policy.Observation, pump int) plant.Band {
	return o.Speeds(pump).Overlap(plant.Band{Low: s.plant.Movers[pump].MinSpeed, High: 1})
}

// wait returns the seconds until a pump may be switched.
func (s *stager) wait(o *policy.Observation, pump int) float64 {
	if s.speedRange(o, pump).Width() < 0 || o.Speeds(pump).Low > 0 && o.Commands[pump] > 0 {
		return math.Inf(1)
	}
	return o.Model.Wait(pump)
}

// trim returns a pump's next speed, on its way to a share of its range.
func (s *stager) trim(within plant.Band, present, share float64) float64 {
	speed := within.Low + share*within.Width()
	if present == 0 {
		return speed
	}
	most := within.Width() * s.plant.Interval() / trimTime
	return within.Clamp(plant.Point(present).Inset(-most).Clamp(speed))
}

// flow returns what a stage carries at the present level, with each pump at a share of its range of speeds.
func (s *stager) flow(o *policy.Observation, stage model.Set, share float64) (flow float64) {
	for _, i := range s.pumps {
		s.speeds[i] = 0
		if stage.Has(i) {
			within := s.speedRange(o, i)
			s.speeds[i] = within.Low + share*within.Width()
		}
	}
	o.Estimate.SteadyFlows(s.flows[:], s.speeds[:])
	for _, i := range s.pumps {
		flow += math.Abs(s.plant.Movers[i].Effect(s.store)) * s.flows[i]
	}
	return flow
}

// shareFor returns the share of their range of speeds at which a stage's pumps come nearest to a flow.
func (s *stager) shareFor(o *policy.Observation, stage model.Set, flow float64) float64 {
	const halvings = 10
	switch {
	case flow <= s.flow(o, stage, 0):
		return 0
	case flow >= s.flow(o, stage, 1):
		return 1
	}
	shares := plant.Band{High: 1}
	for range halvings {
		if s.flow(o, stage, shares.Middle()) < flow {
			shares.Low = shares.Middle()
		} else {
			shares.High = shares.Middle()
		}
	}
	return shares.Middle()
}
