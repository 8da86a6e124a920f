package sim

import (
	"cmp"
	"context"
	"fmt"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/internal/cores"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// A campaign starts from rest, and is scored from StartUpSeconds to CampaignSeconds after the run request.
// The level scorer goes on for as long as RunSeconds says.
const (
	StartUpSeconds  = 120
	CampaignSeconds = 720
)

// MaxSeeds is the most runs that one campaign may have.
const MaxSeeds = 1_000_000

// Runs says which runs a campaign makes: one for each of Count seeds, from the First.
type Runs struct {
	First uint64
	Count int
	Conditions
}

// Campaign scores a controller on some runs, by the plant's scorer. NewPolicy is called once for each run.
// A run that trips or stops by itself is an error, since its figures would say nothing about control.
func Campaign(ctx context.Context, config control.Config, newPolicy func() policy.Policy, runs Runs) (*Result, error) {
	p := config.Plant
	if runs.RandomStart { // some would be refused
		config.Permissives = nil
	}
	r := &Result{
		Format: ResultFormat, Controller: string(config.Mode), Circuit: p.Circuit, Plant: p.Fingerprint(), Scorer: p.Scorer,
		FirstSeed: runs.First, Conditions: runs.Conditions, Figures: map[string][]float64{}, described: p,
	}
	scores, err := eachSeed(ctx, runs.First, runs.Count, func(seed uint64) (any, error) {
		process := newRunProcess(p, seed)
		runs.apply(process, seed)
		loop := NewLoop(config, process)
		loop.Request = true
		if seed == runs.First {
			r.recordLevels(loop)
		}
		switch p.Scorer {
		case plant.Throughput:
			return episode(loop, newPolicy(), seed)
		case plant.Level:
			scorer := newLevelScorer(p)
			if err := upsetRun(ctx, loop, newPolicy(), seed, scorer); err != nil {
				return nil, err
			}
			return scorer.Score(), nil
		}
		return scoreRun(ctx, loop, newPolicy(), seed)
	})
	if err != nil {
		return nil, err
	}
	for _, score := range scores {
		r.add(score)
	}
	return r, nil
}

// FallbackCampaign is Campaign for the PID.
func FallbackCampaign(ctx context.Context, config control.Config, runs Runs) (*Result, error) {
	config.Mode = audit.Fallback
	return Campaign(ctx, config, func() policy.Policy { return nil }, runs)
}

// eachSeed makes one run for each seed, on every core.
func eachSeed[T any](ctx context.Context, first uint64, count int, run func(seed uint64) (T, error)) ([]T, error) {
	return cores.Map(ctx, count, func(k int) (T, error) { return run(first + uint64(k)) })
}

// interrupted returns an error if the run has ended, or its mode has changed, by itself.
func (l *Loop) interrupted(seed uint64) error {
	if scan := &l.Scan; scan.State != audit.Starting && scan.State != audit.Running || scan.Mode != l.config.Mode {
		return fmt.Errorf("seed %d: %s in mode %s after %v s: %s", seed, scan.State, scan.Mode, l.Process.Time(), scan.Cause)
	}
	return nil
}

func scoreRun(ctx context.Context, loop *Loop, learned policy.Policy, seed uint64) (Score, error) {
	scorer := NewScorer(loop.config.Plant)
	if err := upsetRun(ctx, loop, learned, seed, scorer); err != nil {
		return Score{}, err
	}
	return scorer.Score(), nil
}

// gatherer takes the truth of each second of a run.
type gatherer interface {
	Watch(truth *Truth)                // a second that is not scored
	Add(truth *Truth, overridden bool) // a second that is
}

// upsetRun takes a loop through one run with the seed's upsets.
func upsetRun(ctx context.Context, loop *Loop, learned policy.Policy, seed uint64, scorer gatherer) error {
	process, p := loop.Process, loop.config.Plant
	end := RunSeconds(p)
	process.Upsets = RunUpsets(p, seed, StartUpSeconds, end)
	process.UpsetHydraulics(seed)
	var truth Truth
	for process.Time() < end {
		loop.Step(learned)
		if err := cmp.Or(ctx.Err(), loop.interrupted(seed)); err != nil {
			return err
		}
		process.Read(&truth, loop.Scan.Output)
		// A slow plant may still be starting, and its flows have no lower limits until it runs.
		if process.Time() > StartUpSeconds && loop.Scan.State == audit.Running {
			scorer.Add(&truth, loop.Scan.Intervention != "")
		} else {
			scorer.Watch(&truth)
		}
	}
	if loop.Scan.State != audit.Running {
		return fmt.Errorf("seed %d: the plant is still starting after %v s, so a campaign is too short for it",
			seed, end)
	}
	return nil
}
