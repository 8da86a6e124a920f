// Package train learns the Q-networks of a policy in a simulated environment.
//
// The agents are trained together on the sum of their Q-values with one shared
// reward, by double Q-learning with dueling heads and multi-step returns. Each
// is then frozen as a plain network that acts by itself. The same seed gives
// the same policy on the same kind of CPU.
package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/qnet"
)

// DefaultSteps is the number of gradient steps that gives a policy fit to ship.
const DefaultSteps = 80_000

const (
	plantsAtOnce = 32
	batchSize    = 256
	hiddenUnits  = 64
	returnSteps  = 3
	discount     = 0.96
	firstRate    = 2e-3
	lastRate     = 2e-5
	targetShare  = 0.01 // by which the target networks follow at each step
	warmUpSteps  = 200  // of acting before the first gradient step
	trialSteps   = 5000 // between trials of the policy on the held-out runs
	heldOutRuns  = 48
)

// Environment draws runs to learn from. The same seed gives the same run. It is safe for concurrent use.
type Environment func(seed uint64) (Run, error)

// Run is one simulated run under the real decision function, paused where the policy is asked.
type Run interface {
	// Observation is what the policy is shown now, or nil once the run is over for it.
	Observation() *policy.Observation
	// Step finishes the scan with a proposal, and moves to the next. It reports whether the proposal was in charge.
	Step(proposal []float64) bool
	// Truth is the state of the simulated plant, which only the reward may see.
	Truth() *plant.Model
}

// Options says what to train.
type Options struct {
	Seed  uint64
	Steps int // at least 1
	// Progress, if set, is called now and then with the steps done and the best held-out cost so far, or +Inf.
	Progress func(step int, cost float64)
}

// Train returns the policy of the given design that did best on held-out runs, and its mean cost a second there.
func Train(ctx context.Context, design *qnet.Frozen, env Environment, options Options) (*qnet.Frozen, float64, error) {
	learner := newLearner(design, rand.New(rand.NewPCG(options.Seed, 1)))
	actors := newActors(design, env, learner.online, rand.New(rand.NewPCG(options.Seed, 2)))
	memory := newReplay(design)

	var best *qnet.Frozen
	bestCost := math.Inf(1)
	for step := -warmUpSteps; step <= options.Steps; step++ {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		done := max(0, float64(step)/float64(options.Steps))
		if err := actors.choose(max(0.02, 0.5*(1-4*done))); err != nil {
			return nil, 0, err
		}
		// The plants move while the networks learn. Neither touches the other's data, so the order cannot matter.
		var moving sync.WaitGroup
		moving.Go(actors.move)
		if step > 0 {
			learner.learn(memory, lastRate+(firstRate-lastRate)*(1+math.Cos(math.Pi*done))/2)
		}
		moving.Wait()
		actors.remember(memory)

		if step > 0 && (options.Steps-step)%trialSteps == 0 {
			candidate := learner.freeze(design, qnet.Training{Seed: options.Seed, Steps: step})
			cost, err := heldOutCost(candidate, env)
			if err != nil {
				return nil, 0, err
			}
			if cost < bestCost {
				best, bestCost = candidate, cost
			}
		}
		if options.Progress != nil && step > 0 && (step%100 == 0 || step == options.Steps) {
			options.Progress(step, bestCost)
		}
	}
	if best == nil {
		return nil, 0, errors.New("the policy was never in charge of a run; try flyball campaign --set mode=fallback to see why")
	}
	return best, bestCost, nil
}

// heldOutCost plays the runs of the lowest seeds, which the actors never draw.
func heldOutCost(candidate *qnet.Frozen, env Environment) (float64, error) {
	var total, seconds float64
	for seed := range uint64(heldOutRuns) {
		run, err := env(seed)
		if err != nil {
			return 0, err
		}
		p := run.Truth().Plant()
		learned, err := candidate.Bind(p)
		if err != nil {
			return 0, err
		}
		speeds := make([]float64, len(p.Movers))
		for o := run.Observation(); o != nil; o = run.Observation() {
			learned.Propose(o, speeds)
			if cost, inCharge := play(run, speeds); inCharge {
				total, seconds = total+cost, seconds+1
			}
		}
	}
	return total / seconds, nil
}
