package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/coupler"
)

const longestRun = 7 * 24 * 3600 // seconds

func simCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim SITE",
		Short: "Serve a simulated plant at the site's device URL",
		Long: "Serve a simulated plant behind a coupler, on a pty linked at the site's device URL, until interrupted.\n" +
			"A simulated operator closes the run switch 8 plant seconds after a controller first writes.",
		Args: cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	var options sim.BenchOptions
	speed := cmd.Flags().Float64("speed", 1, "run `N` plant seconds a second; give flyballd the same")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 100, "of the noise and the upsets")
	cmd.Flags().IntVar(&options.Runs, "runs", 1, "times that the operator starts a run")
	cmd.Flags().Float64Var(&options.Seconds, "seconds", sim.CampaignSeconds, "plant seconds until the operator stops each run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !(*speed >= 1 && *speed <= edge.MaxSpeed) || options.Runs < 0 || !(options.Seconds >= 1 && options.Seconds <= longestRun) {
			return fmt.Errorf("give --speed from 1 to %d, --runs from 0, and --seconds from 1 to %d", edge.MaxSpeed, longestRun)
		}
		s, err := site.LoadWithoutPolicy(args[0], *overrides)
		if err != nil {
			return err
		}
		options.Clock = sim.WallClock(*speed)
		port, err := coupler.New(s.Device, sim.NewBench(s, options)).ListenPTY(s.Device.Line.Path)
		if err != nil {
			return err
		}
		cmd.Println("ready")
		return cli.Failed(errors.Join(port.Serve(cmd.Context()), port.Close()))
	}
	return cmd
}
