package sim

import (
	"context"
	"fmt"
	"math"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/internal/cores"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// A campaign starts from rest, and is scored from StartUpSeconds to CampaignSeconds after the run request.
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
		FirstSeed: runs.First, Conditions: runs.Conditions, Figures: map[string][]float64{},
	}
	scores, err := eachSeed(ctx, runs.First, runs.Count, func(seed uint64) (any, error) {
		process := NewProcess(p, seed)
		runs.apply(process, seed)
		loop := NewLoop(config, process)
		if loop.Request = true; seed == runs.First {
			loop.scanned = func() { r.Levels = append(r.Levels, math.Round(1e3*loop.Process.Stores[p.Order[0]].Level)/1e3) }
		}
		if p.Scorer == plant.Throughput {
			return episode(loop, newPolicy(), seed)
		}
		return scoreRun(loop, newPolicy(), seed)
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

func scoreRun(loop *Loop, learned policy.Policy, seed uint64) (Score, error) {
	process, scorer := loop.Process, NewScorer(loop.config.Plant)
	process.Upsets = BenchmarkUpsets(loop.config.Plant, seed, StartUpSeconds, CampaignSeconds)
	var truth Truth
	for process.Time() < CampaignSeconds {
		loop.Step(learned)
		if err := loop.interrupted(seed); err != nil {
			return Score{}, err
		}
		// A slow plant may still be starting, and its flows have no lower limits until it runs.
		if process.Read(&truth, loop.Scan.Output); process.Time() > StartUpSeconds && loop.Scan.State == audit.Running {
			scorer.Add(&truth, loop.Scan.Intervention != "")
		} else {
			scorer.Watch(&truth)
		}
	}
	if loop.Scan.State != audit.Running {
		return Score{}, fmt.Errorf("seed %d: the plant is still starting after %d s, so a campaign is too short for it", seed, CampaignSeconds)
	}
	return scorer.Score(), nil
}
