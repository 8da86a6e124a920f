package sim

import (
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

// Campaign scores a controller on the runs of count seeds, from the first. NewPolicy is called once for each run.
// A run that trips or stops by itself is an error, since its figures would say nothing about control.
func Campaign(ctx context.Context, config control.Config, newPolicy func() policy.Policy, first uint64, count int) (Score, error) {
	scores := make([]Score, count)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for k := 0; k < count && groupCtx.Err() == nil; k++ {
		group.Go(func() (err error) {
			scores[k], err = scoreRun(config, newPolicy(), first+uint64(k))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Score{}, err
	}
	return combine(scores), ctx.Err()
}

func scoreRun(config control.Config, learned policy.Policy, seed uint64) (Score, error) {
	process := NewProcess(config.Plant, seed)
	process.Upsets = BenchmarkUpsets(config.Plant, seed, StartUpSeconds, CampaignSeconds)
	loop, scorer := NewLoop(config, process), NewScorer(config.Plant)
	var truth Truth
	for loop.Request = true; process.Time() < CampaignSeconds; {
		loop.Step(learned)
		if scan := &loop.Scan; scan.State != audit.Starting && scan.State != audit.Running || scan.Mode != config.Mode {
			return Score{}, fmt.Errorf("seed %d: %s in mode %s after %v s: %s", seed, scan.State, scan.Mode, process.Time(), scan.Cause)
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
