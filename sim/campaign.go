package sim

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/policy"
)

// A campaign starts from rest, and is scored from StartUpSeconds to CampaignSeconds after the run request.
const (
	StartUpSeconds  = 120
	CampaignSeconds = 720
)

// MaxSeeds is the most runs that one campaign may have.
const MaxSeeds = 1_000_000

// Campaign scores the regulation of a controller on the runs of count seeds, from the first. NewPolicy is called once for each run.
// A run that trips or stops by itself is an error, since its figures would say nothing about control.
func Campaign(ctx context.Context, config control.Config, newPolicy func() policy.Policy, first uint64, count int) (Score, error) {
	scores, err := eachSeed(ctx, first, count, func(seed uint64) (Score, error) { return scoreRun(config, newPolicy(), seed) })
	return combine(scores), err
}

// eachSeed makes one run for each seed, on every core.
func eachSeed[T any](ctx context.Context, first uint64, count int, run func(seed uint64) (T, error)) ([]T, error) {
	results := make([]T, count)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for k := 0; k < count && groupCtx.Err() == nil; k++ {
		group.Go(func() (err error) {
			results[k], err = run(first + uint64(k))
			return err
		})
	}
	return results, cmp.Or(group.Wait(), ctx.Err())
}

// interrupted returns an error if the run has ended, or its mode has changed, by itself.
func (l *Loop) interrupted(seed uint64) error {
	if scan := &l.Scan; scan.State != audit.Starting && scan.State != audit.Running || scan.Mode != l.config.Mode {
		return fmt.Errorf("seed %d: %s in mode %s after %v s: %s", seed, scan.State, scan.Mode, l.Process.Time(), scan.Cause)
	}
	return nil
}

func scoreRun(config control.Config, learned policy.Policy, seed uint64) (Score, error) {
	process := NewProcess(config.Plant, seed)
	process.Upsets = BenchmarkUpsets(config.Plant, seed, StartUpSeconds, CampaignSeconds)
	loop, scorer := NewLoop(config, process), NewScorer(config.Plant)
	var truth Truth
	for loop.Request = true; process.Time() < CampaignSeconds; {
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
