package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/qnet"
	"github.com/flyball-control/flyball/policy/registry"
	"github.com/flyball-control/flyball/policy/train"
	"github.com/flyball-control/flyball/policy/train/evolve"
	"github.com/flyball-control/flyball/sim/training"
)

const trainingSteps = 1000 // of the progress bar

// A grid remembers nothing, so it can neither remove a lasting error nor wait between two starts.
// On the wet well and the quadruple tank it falls well short of the fallback, and so of a certificate.
var errNoLearner = errors.New(`neither Q-networks nor grids can yet be trained for a plant with scorer = "level"; ` +
	`use mode = "fallback", which is tuned from the plant file, and score it with flyball campaign`)

// learnerOfFlag has the flags that only one learner takes.
var learnerOfFlag = map[string]evolve.Learner{
	"generations": evolve.Episodes,
	"steps":       qnet.Kind,
	"speeds":      qnet.Kind,
	"no-power":    qnet.Kind,
}

func trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train SITE",
		Short: "Train and certify a policy for all circuits of the site's plant",
		Long: "Train and certify a policy for all circuits of the site's plant, and print the path of its file.\n" +
			"It is made of Q-networks if the plant suits them, and otherwise of grids, by the learner episodes.\n" +
			"There is no learner yet for a plant with the level scorer.\n" +
			"A site's policy is never replaced: if it has one, the new one is written beside it, named by its hash.\n" +
			"After an interruption of Q-learning, the same command goes on from the latest checkpoint.",
		Args: cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	flags := cmd.Flags()
	learners := qnet.Kind + " " + strings.Trim(fmt.Sprint(evolve.Learners), "[]")
	name := flags.String("learner", "", "the learner's `NAME`, one of: "+learners)
	seed := flags.Uint64("seed", 1, "the same seed gives the same policy on the same kind of CPU")
	generations := flags.Int("generations", evolve.DefaultGenerations, "for episodes: generations of evolution")
	var networks networkFlags
	flags.IntVar(&networks.steps, "steps", train.DefaultSteps, "for qnet: gradient steps")
	flags.BoolVar(&networks.speeds, "speeds", false,
		"for qnet: choose among five speeds, rather than five changes of flow")
	flags.BoolVar(&networks.noPower, "no-power", false, "for qnet: do without the drives' power signals")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := site.LoadWithoutPolicy(args[0], *overrides)
		if err != nil {
			return err
		}
		if s.Control.Plant.Scorer == plant.Level {
			return errNoLearner
		}
		learner := evolve.Learner(strings.ToLower(*name))
		if learner == "" {
			learner = defaultLearner(s.Plant.Circuits)
		}
		if learner != qnet.Kind && !slices.Contains(evolve.Learners, learner) {
			return fmt.Errorf("--learner %q: use one of: %s", *name, learners)
		}
		for flag, only := range learnerOfFlag {
			if flags.Changed(flag) && learner != only {
				return fmt.Errorf("--%s is for the learner %s, and this training is by %s; leave it out",
					flag, only, learner)
			}
		}

		var p *registry.Policy
		if learner == qnet.Kind {
			p, err = trainNetworks(cmd, s, *seed, networks)
		} else {
			p, err = trainGrids(cmd, s, evolve.Options{Learner: learner, Seed: *seed, Generations: *generations})
		}
		if err != nil {
			return err
		}
		cmd.Println(p.Path)
		if s, err = s.With(p); err == nil {
			err = certify(cmd, s, cmd.PrintErrf)
		}
		if err == nil && p.Path != string(s.Policies) {
			cmd.PrintErrf("The site still uses its old policy. To change over: flyball policy activate %s %s\n",
				args[0], registry.Short(p.Hash))
		}
		return cli.Failed(err)
	}
	return cmd
}

func defaultLearner(circuits []*plant.Plant) evolve.Learner {
	if slices.ContainsFunc(circuits, func(p *plant.Plant) bool { return !p.Continuous() }) {
		return evolve.Episodes
	}
	return qnet.Kind
}

func addPolicy(s *site.Site, frozen policy.Frozen) (*registry.Policy, error) {
	p, err := registry.New(frozen)
	if err == nil {
		err = s.Policies.Add(p)
	}
	return p, cli.Failed(err)
}

func trainGrids(cmd *cobra.Command, s *site.Site, options evolve.Options) (*registry.Policy, error) {
	if options.Generations < 1 {
		return nil, fmt.Errorf("--generations %d: give at least 1", options.Generations)
	}
	identity := fmt.Append(nil, options.Learner, options.Seed, options.Generations)
	work, err := s.Policies.TrainingPath(identity, s.Plants())
	if err != nil {
		return nil, err
	}
	bar := newProgress(cmd.ErrOrStderr(), trainingSteps)
	options.Progress = func(done float64) { bar.show(int(done*trainingSteps), "evolving") }
	result, err := evolve.Train(cmd.Context(), training.Grids(s.Control, s.Plants()), options)
	bar.finish()
	if err != nil {
		return nil, cli.Failed(errors.New("training was interrupted"))
	}
	if err := result.Draw(work+".svg", s.Control.Plant); err != nil {
		cmd.PrintErrln("The training report was not written:", err)
	} else {
		cmd.PrintErrf("The grids and the learning curves are drawn in %s.svg\n", work)
	}
	return addPolicy(s, result.Policy)
}
