package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/policy/qnet"
	"github.com/flyball-control/flyball/policy/train"
	"github.com/flyball-control/flyball/sim"
)

func trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train SITE",
		Short: "Train a policy for all circuits of the site's plant",
		Long: "Train a policy for all circuits of the site's plant, and print the path of its file.\n" +
			"A site's policy is never replaced: if it has one, the new one is written beside it, named by its hash.",
		Args: cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	seed := cmd.Flags().Uint64("seed", 1, "the same seed gives the same policy on the same kind of CPU")
	steps := cmd.Flags().Int("steps", train.DefaultSteps, "gradient steps")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *steps < 1 {
			return fmt.Errorf("--steps %d: give at least 1", *steps)
		}
		s, err := site.LoadWithoutPolicy(args[0], *overrides)
		if err != nil {
			return err
		}
		for _, p := range s.Plant.Circuits {
			if !p.Continuous() {
				return fmt.Errorf(`%w; run this plant with mode = "fallback"`, qnet.ErrNotContinuous)
			}
		}
		// Minutes of training should not end in a folder that cannot be written.
		probe, err := renameio.NewPendingFile(s.PolicyPath, renameio.WithTempDir(filepath.Dir(s.PolicyPath)))
		if err != nil {
			return fmt.Errorf("%w; set policy to a path in a folder that you can write", err)
		}
		_ = probe.Cleanup()

		bar := newProgress(cmd.ErrOrStderr(), *steps)
		frozen, cost, err := train.Train(cmd.Context(), qnet.Design(s.Control.Plant, s.HasPower()), sim.Training(s.Control, s.Plant.Circuits), train.Options{
			Seed: *seed, Steps: *steps,
			Progress: func(step int, cost float64) {
				if math.IsInf(cost, 1) {
					bar.show(step, "training")
				} else {
					bar.show(step, fmt.Sprintf("training, held-out cost %.3f", cost))
				}
			},
		})
		if bar.finish(); err != nil {
			return cli.Failed(fmt.Errorf("no policy was written: %w", err))
		}
		path, err := savePolicy(frozen, s.PolicyPath)
		if err != nil {
			return cli.Failed(err)
		}
		cmd.PrintErrf("The best policy, from step %d, costs %.3f a second on held-out plants.\n", frozen.Training.Steps, cost)
		if path != s.PolicyPath {
			cmd.PrintErrf("The site still uses %s. Score the new one with flyball campaign and --set policy=PATH,\nthen name it in the site file. Both take the path from the site file's folder.\n", s.PolicyPath)
		}
		cmd.Println(path)
		return nil
	}
	return cmd
}

// savePolicy writes to the site's policy path if that is free, and otherwise beside it.
func savePolicy(frozen *qnet.Frozen, path string) (string, error) {
	text, err := frozen.Encode()
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		path = filepath.Join(filepath.Dir(path), "policy-"+site.Hash(text)[:12]+".json")
	}
	return path, renameio.WriteFile(path, text, 0o644)
}
