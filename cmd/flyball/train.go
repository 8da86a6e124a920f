package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/policy/qnet"
	"github.com/flyball-control/flyball/policy/registry"
	"github.com/flyball-control/flyball/policy/train"
	"github.com/flyball-control/flyball/sim"
)

func trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train SITE",
		Short: "Train and certify a policy for all circuits of the site's plant",
		Long: "Train and certify a policy for all circuits of the site's plant, and print the path of its file.\n" +
			"A site's policy is never replaced: if it has one, the new one is written beside it, named by its hash.\n" +
			"After an interruption, the same command goes on from the latest checkpoint.",
		Args: cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	options := train.Options{GateRuns: train.DefaultGateRuns}
	cmd.Flags().Uint64Var(&options.Seed, "seed", 1, "the same seed gives the same policy on the same kind of CPU")
	cmd.Flags().IntVar(&options.Steps, "steps", train.DefaultSteps, "gradient steps")
	speeds := cmd.Flags().Bool("speeds", false, "choose among five speeds, rather than five changes of flow")
	noPower := cmd.Flags().Bool("no-power", false, "do without the drives' power signals")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Steps < 1 {
			return fmt.Errorf("--steps %d: give at least 1", options.Steps)
		}
		s, err := site.LoadWithoutPolicy(args[0], *overrides)
		if err != nil {
			return err
		}
		design := qnet.Design(s.Control.Plant, s.HasPower() && !*noPower)
		if *speeds {
			design.UseSpeeds()
		}
		// All that decides the outcome names the checkpoint, so another training neither resumes nor replaces it.
		identity := fmt.Append(nil, train.CheckpointFormat, options.Seed, options.Steps, design.Filters, *speeds, s.Control.Signals)
		for _, p := range s.Plant.Circuits {
			if identity = append(identity, p.Fingerprint()...); !p.Continuous() {
				return fmt.Errorf(`%w; run this plant with mode = "fallback"`, qnet.ErrNotContinuous)
			}
		}
		work := filepath.Join(filepath.Dir(string(s.Policies)), "training-"+registry.Short(registry.Hash(identity)))
		p, err := trainPolicy(cmd, s, design, options, work)
		if err != nil {
			return err
		}
		cmd.Println(p.Path)
		if s, err = s.With(p); err == nil {
			err = certify(cmd, s, cmd.PrintErrf)
		}
		if err == nil && p.Path != string(s.Policies) {
			cmd.PrintErrf("The site still uses its old policy. To change over: flyball policy activate %s %s\n", args[0], registry.Short(p.Hash))
		}
		return cli.Failed(err)
	}
	return cmd
}

// trainPolicy keeps its checkpoint, and leaves its curves, under the given path with an extension.
func trainPolicy(cmd *cobra.Command, s *site.Site, design *qnet.Frozen, options train.Options, work string) (*registry.Policy, error) {
	const steps = 1000 // of the progress bar
	checkpoint := work + ".checkpoint"
	// Minutes of training should not end in a folder that cannot be written.
	probe, err := renameio.NewPendingFile(checkpoint, renameio.WithTempDir(filepath.Dir(work)))
	if err != nil {
		return nil, fmt.Errorf("%w; set policy to a path in a folder that you can write", err)
	}
	_ = probe.Cleanup()
	if saved, err := os.ReadFile(checkpoint); err == nil {
		options.Resume = saved
		cmd.PrintErrln("Going on from", checkpoint)
	}
	bar := newProgress(cmd.ErrOrStderr(), steps)
	options.Save = func(saved []byte) error { return renameio.WriteFile(checkpoint, saved, 0o644) }
	options.Progress = func(done float64, stage train.Stage) { bar.show(int(done*steps), "training: "+stage.String()) }

	result, err := train.Train(cmd.Context(), design, sim.Training(s.Control, s.Plant.Circuits), options)
	if bar.finish(); len(result.Curve) > 0 {
		if err := train.WriteCurves(work, result.Curve); err != nil {
			cmd.PrintErrln("The learning curves were not written:", err)
		} else {
			cmd.PrintErrf("The learning curves are in %s.svg and .csv\n", work)
		}
	}
	switch {
	case errors.Is(err, train.ErrCheckpoint):
		return nil, fmt.Errorf("%w; remove %s", err, checkpoint)
	case cmd.Context().Err() != nil:
		return nil, cli.Failed(errors.New("training was interrupted; the same command goes on with it"))
	case err != nil:
		return nil, cli.Failed(fmt.Errorf("no policy was written: %w", err))
	}
	p, err := registry.New(result.Policy)
	if err == nil {
		err = s.Policies.Add(p)
	}
	if err != nil {
		return nil, cli.Failed(err)
	}
	_ = os.Remove(checkpoint) // if it stays, it only makes the same training quicker
	cmd.PrintErrf("The best policy, from step %d, costs %.3f a second on held-out plants.\n", p.Training.Steps, result.Cost)
	return p, nil
}
