package rehearsal

import (
	"context"
	"log/slog"
	"sync"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/sim/bench"
)

// Run scans a simulated site in lockstep until the bench's runs have ended, or the context has.
// Attend, if set, runs beside it with a context that ends when they do, and its return ends them.
func Run(ctx context.Context, s *site.Site, clock *bench.Lockstep,
	options bench.Options, attend func(context.Context)) error {
	options.Clock = clock.Now
	clock.Plant = bench.New(s, options)
	servers, err := clock.Plant.Listen(false)
	if err != nil {
		return err
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	defer servers.Close()
	// The plant outlasts the controller, whose safe values it must take.
	beside.Go(func() { _ = servers.Serve(context.WithoutCancel(ctx)) })
	if err := bench.Introduce(ctx, s); err != nil {
		return err
	}
	running, end := context.WithCancel(ctx)
	defer end()
	ended, active := 0, false
	countRuns := func(state audit.State, _ string) {
		if active && !state.Active() {
			ended++
			if ended == options.Runs {
				end()
			}
		}
		active = state.Active()
	}
	quiet := slog.New(slog.DiscardHandler)
	controller, err := edge.Open(s, edge.Options{Speed: 1, Clock: clock, Log: quiet, Changed: countRuns})
	if err != nil {
		return err
	}
	if attend != nil {
		beside.Go(func() { attend(running); end() })
	}
	return controller.Run(running)
}
