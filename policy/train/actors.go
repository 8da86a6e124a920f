package train

import (
	"errors"
	"math/rand/v2"

	"github.com/flyball-control/flyball/policy/nn"
	"github.com/flyball-control/flyball/policy/qnet"
)

// actors plays many runs at once with the networks as they stand.
type actors struct {
	design  *qnet.Frozen
	env     Environment
	nets    []*nn.Net
	rng     *rand.Rand
	batches []*nn.Batch // by agent, with a row for each actor
	all     [plantsAtOnce]actor
}

type actor struct {
	run     Run
	encoder *qnet.Encoder
	speeds  []float64
	moments [returnSteps + 1]moment // the newest last
	streak  int                     // how many of them were consecutive and in charge
}

func newActors(design *qnet.Frozen, env Environment, nets []*nn.Net, rng *rand.Rand) *actors {
	as := &actors{design: design, env: env, nets: nets, rng: rng}
	for _, net := range nets {
		as.batches = append(as.batches, net.NewBatch(plantsAtOnce))
	}
	for k := range as.all {
		a := &as.all[k]
		a.speeds = make([]float64, len(nets))
		for m := range a.moments {
			a.moments[m] = moment{inputs: make([]float32, len(nets)*len(design.Agents[0].Inputs)), choices: make([]int, len(nets))}
		}
	}
	return as
}

// choose has every agent of every actor pick its action, at random with the given probability.
func (as *actors) choose(explore float64) error {
	for k := range as.all {
		a := &as.all[k]
		for a.run == nil || a.run.Observation() == nil {
			if err := as.restart(a); err != nil {
				return err
			}
		}
		oldest := a.moments[0]
		copy(a.moments[:], a.moments[1:])
		a.moments[returnSteps] = oldest
		a.encoder.Observe(a.run.Observation())
		for agent, batch := range as.batches {
			a.encoder.Inputs(agent, batch.Input(k))
			copy(oldest.inputs[agent*len(batch.Input(k)):], batch.Input(k))
		}
	}
	for agent, batch := range as.batches {
		as.nets[agent].Forward(batch)
		for k := range as.all {
			advantages := batch.Output(k)[1:]
			choice := qnet.Best(advantages)
			if choice < 0 {
				return errors.New("training diverged; try another seed")
			}
			if as.rng.Float64() < explore {
				choice = as.rng.IntN(len(advantages))
			}
			as.all[k].moments[returnSteps].choices[agent] = choice
		}
	}
	return nil
}

func (as *actors) restart(a *actor) (err error) {
	if a.run, err = as.env(as.rng.Uint64() | 1<<63); err != nil {
		return err
	}
	a.streak = 0
	a.encoder, err = as.design.NewEncoder(a.run.Truth().Plant())
	return err
}

// move plays the chosen actions.
func (as *actors) move() {
	for k := range as.all {
		a := &as.all[k]
		now := &a.moments[returnSteps]
		a.encoder.Act(now.choices, a.speeds)
		var inCharge bool
		now.cost, inCharge = play(a.run, a.speeds)
		if a.streak++; !inCharge {
			a.streak = 0
		}
	}
}

func (as *actors) remember(memory *replay) {
	for k := range as.all {
		if a := &as.all[k]; a.streak > returnSteps {
			memory.add(a.moments[:])
		}
	}
}
