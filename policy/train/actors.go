package train

import (
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/flyball-control/flyball/policy/nn"
	"github.com/flyball-control/flyball/policy/qnet"
)

// The actors are in shards, each of which a core can play by itself.
const (
	shards    = 8
	shardSize = 8
)

// actors play many runs at once. They use a copy of the networks, so that the learner can change its own meanwhile.
type actors struct {
	design *qnet.Frozen
	env    Environment
	stage  Stage
	nets   []*nn.Net
	shards [shards]shard
}

type shard struct {
	all     *actors
	rng     *rand.Rand
	batches []*nn.Batch // by agent, with a row for each actor
	actors  [shardSize]actor

	played        transitions
	cost, seconds float64
	err           error
}

type actor struct {
	run     Run
	encoder *qnet.Encoder
	speeds  []float64
	moments [returnSteps + 1]moment // the newest last
	streak  int                     // scans in a row in which the policy was in charge
}

func newActors(design *qnet.Frozen, env Environment, stage Stage, nets []*nn.Net, seeds *rand.Rand) *actors {
	all := &actors{design: design, env: env, stage: stage}
	for _, net := range nets {
		all.nets = append(all.nets, nn.New(net.Sizes()...))
	}
	for k := range all.shards {
		s := &all.shards[k]
		s.all = all
		s.rng = rand.New(rand.NewPCG(seeds.Uint64(), 0))
		s.played = newTransitions(design)
		for _, net := range nets {
			s.batches = append(s.batches, net.NewBatch(shardSize))
		}
		for k := range s.actors {
			a := &s.actors[k]
			a.speeds = make([]float64, len(nets))
			for m := range a.moments {
				a.moments[m] = moment{inputs: make([]float32, s.played.width), choices: make([]int, len(nets))}
			}
		}
	}
	return all
}

// play starts a round with the networks as they stand. Each agent chooses at random with the given probability.
func (all *actors) play(playing *sync.WaitGroup, nets []*nn.Net, explore float64) {
	for k, net := range nets {
		copy(all.nets[k].Parameters(), net.Parameters())
	}
	for k := range all.shards {
		s := &all.shards[k]
		playing.Go(func() {
			for scan := 0; scan < roundScans && s.err == nil; scan++ {
				s.err = s.choose(explore)
				if s.err == nil {
					s.move()
				}
			}
		})
	}
}

// remember ends a round, by moving what was played into the replay.
func (all *actors) remember(memory *replay) error {
	for k := range all.shards {
		s := &all.shards[k]
		if s.err != nil {
			return s.err
		}
		memory.take(&s.played)
	}
	return nil
}

// takeCost returns the mean cost of a second since it was last called.
func (all *actors) takeCost() float64 {
	var cost, seconds float64
	for k := range all.shards {
		s := &all.shards[k]
		cost += s.cost
		seconds += s.seconds
		s.cost, s.seconds = 0, 0
	}
	return cost / max(seconds, 1)
}

// choose picks each actor's actions for one scan, and starts a new run for any whose run is over.
func (s *shard) choose(explore float64) (err error) {
	for k := range s.actors {
		a := &s.actors[k]
		if a.run == nil || a.run.Observation() == nil {
			a.run = s.all.env(s.all.stage, s.rng.Uint64()|learningSeeds)
			a.streak = 0
			if a.encoder, err = s.all.design.NewEncoder(a.run.Truth().Plant()); err != nil {
				return err
			}
			if a.run.Observation() == nil {
				return errors.New("a simulated run does not start; try flyball campaign --set mode=fallback to see why")
			}
		}
		oldest := a.moments[0]
		copy(a.moments[:], a.moments[1:])
		a.moments[returnSteps] = oldest
		a.encoder.Observe(a.run.Observation())
		for agent, batch := range s.batches {
			a.encoder.Inputs(agent, batch.Input(k))
			copy(oldest.inputs[agent*len(batch.Input(k)):], batch.Input(k))
		}
	}
	for agent, batch := range s.batches {
		s.all.nets[agent].Forward(batch)
		for k := range s.actors {
			advantages := batch.Output(k)[1:]
			choice := qnet.Best(advantages)
			if choice < 0 {
				return errors.New("training diverged; try another seed")
			}
			if s.rng.Float64() < explore {
				choice = s.rng.IntN(len(advantages))
			}
			s.actors[k].moments[returnSteps].choices[agent] = choice
		}
	}
	return nil
}

// move plays the chosen actions.
func (s *shard) move() {
	for k := range s.actors {
		a := &s.actors[k]
		now := &a.moments[returnSteps]
		a.encoder.Act(now.choices, a.speeds)
		parts, outcome := play(s.all.design, a.run, a.speeds)
		if !outcome.InCharge {
			a.streak = 0
			continue
		}
		now.cost = parts.total(s.all.stage)
		now.critical = parts.safety > 0
		s.cost += now.cost
		s.seconds++
		a.streak++
		if a.streak > returnSteps {
			s.played.add(a.moments[:])
		}
	}
}
