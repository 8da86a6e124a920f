package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/policy/registry"
	"github.com/flyball-control/flyball/sim/campaign"
)

func campaignCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "campaign SITE",
		Short: "Score the site's controller in simulation, beside the PID",
		Long: "Score the site's controller in simulation: for each seed, 120 s of start-up and 600 scored seconds with upsets,\n" +
			"or for the throughput scorer 1,000 decisions from the setpoints. For the level scorer a run lasts from\n" +
			"12 minutes to two days, by the plant's time scale. A policy is shown beside the PID on the same seeds.\n" +
			"Figures are means with 95% confidence intervals, and violations are summed. Any violation gives exit status 1.",
		Example: "  flyball campaign site/site.toml --set circuit=uht --save before.json\n" +
			"  flyball campaign site/site.toml --set circuit=uht --policy 3fa9 --against before.json --plot both.svg",
		Args: cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	seeds := cmd.Flags().String("seeds", "100-119", "run the seeds `A-B`, or one seed")
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object, with the means of the site's controller")
	other := cmd.Flags().String("policy", "", "score this `POLICY`, a hash or a path, in place of the active one")
	save := cmd.Flags().String("save", "", "write every seed's figures to `FILE`")
	against := cmd.Flags().String("against", "", "also compare with the result saved in `FILE`")
	plot := cmd.Flags().String("plot", "", "draw the comparison in `FILE.svg`")
	var runs campaign.Runs
	cmd.Flags().BoolVar(&runs.RandomStart, "random-start", false, "for the throughput scorer: start each level anywhere from empty to full")
	demand := cmd.Flags().Float64("demand", 0,
		"for the throughput scorer: ask for this `FLOW`, in the plant file's unit, in place of the usual demand")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		first, last, ok := parseRange(*seeds)
		if !ok || last-first >= campaign.MaxSeeds {
			return fmt.Errorf("--seeds %q: write the first and the last, such as 100-119, with at most %d in all", *seeds, campaign.MaxSeeds)
		}
		s, err := site.Load(args[0], *overrides)
		if *other != "" {
			if s, err = loadWithPolicy(args[0], *overrides, *other); err == nil {
				s.Control.Mode = audit.Auto
			}
		}
		if err != nil {
			return err
		}
		if mode := s.Control.Mode; mode == audit.Manual || mode == audit.Observe {
			return fmt.Errorf("in mode %s there is no controller to score; add --set mode=auto or --set mode=fallback", mode)
		}
		var saved campaign.Comparison
		if *against != "" {
			r, err := campaign.LoadResult(*against, s.Control.Plant.Scorer)
			if err != nil {
				return err
			}
			r.Controller, saved = filepath.Base(*against), campaign.Comparison{r}
		}

		runs.First, runs.Count = first, int(last-first)+1
		if cmd.Flags().Changed("demand") {
			runs.Demand = new(s.Control.Plant.Units.Flow.In(*demand))
		}
		if err := runs.Check(s.Control.Plant); err != nil {
			return err
		}
		own, err := campaign.Run(cmd.Context(), s.Control, s.NewPolicy, runs)
		all := campaign.Comparison{own}
		if err == nil && s.Control.Mode == audit.Auto {
			own.Controller = "policy " + registry.Short(s.Policy.Hash)
			if !*asJSON || *plot != "" {
				if pid, err := campaign.RunFallback(cmd.Context(), s.Control, runs); err == nil {
					all = append(all, pid)
				} else {
					cmd.PrintErrln("The fallback is left out:", err)
				}
			}
		}
		if err != nil {
			return cli.Failed(err)
		}
		if all = append(all, saved...); *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(own.Summary())
		} else {
			err = all.Print(cmd.OutOrStdout())
		}
		if err == nil && *save != "" {
			err = own.Save(*save)
		}
		if err == nil && *plot != "" {
			err = all.Plot(*plot)
		}
		if err == nil && own.Violations() > 0 {
			err = fmt.Errorf("a limit was broken in %d seconds", own.Violations())
		}
		return cli.Failed(err)
	}
	return cmd
}

// parseRange reads "A-B", or "A" for a range of one.
func parseRange(text string) (first, last uint64, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(from, 10, 63)
	last, errLast := strconv.ParseUint(to, 10, 63)
	return first, last, errFirst == nil && errLast == nil && first <= last
}
