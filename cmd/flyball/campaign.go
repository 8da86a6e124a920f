package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/sim"
)

func campaignCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "campaign SITE",
		Short:   "Score the site's controller in simulation",
		Long:    "Score the site's controller in simulation: for each seed, 120 s of start-up and 600 scored seconds with upsets,\nor for the throughput scorer 1,000 decisions from the setpoints.\nFigures are means over the seeds, and violations are summed. Any violation gives exit status 1.",
		Example: "  flyball campaign site/site.toml --set circuit=uht --set mode=fallback",
		Args:    cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	seeds := cmd.Flags().String("seeds", "100-119", "run the seeds `A-B`, or one seed")
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		first, last, ok := parseRange(*seeds)
		if !ok || last-first >= sim.MaxSeeds {
			return fmt.Errorf("--seeds %q: write the first and the last, such as 100-119, with at most %d in all", *seeds, sim.MaxSeeds)
		}
		s, err := site.Load(args[0], *overrides)
		if err != nil {
			return err
		}
		if mode := s.Control.Mode; mode == audit.Manual || mode == audit.Observe {
			return fmt.Errorf("in mode %s there is no controller to score; add --set mode=auto or --set mode=fallback", mode)
		}
		var score interface{ Violations() int }
		if count := int(last-first) + 1; s.Control.Plant.Scorer == plant.Throughput {
			score, err = sim.ThroughputCampaign(cmd.Context(), s.Control, s.NewPolicy, first, count)
		} else {
			score, err = sim.Campaign(cmd.Context(), s.Control, s.NewPolicy, first, count)
		}
		if err != nil {
			return cli.Failed(err)
		}
		if *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(score)
		} else {
			cmd.Printf("circuit       %s, in mode %s, seeds %s\n", s.Control.Plant.Circuit, s.Control.Mode, *seeds)
			switch score := score.(type) {
			case sim.Score:
				printScore(cmd.OutOrStdout(), score)
			case sim.Throughput:
				printThroughput(cmd.OutOrStdout(), score)
			}
		}
		if err == nil && score.Violations() > 0 {
			err = fmt.Errorf("a limit was broken in %d seconds", score.Violations())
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

func printScore(w io.Writer, s sim.Score) {
	fmt.Fprintf(w, "CV            %.2f%%\n", s.CVPercent)
	fmt.Fprintf(w, "violations    %d (volume %d, flow %d)\n", s.Violations(), s.VolumeViolations, s.FlowViolations)
	fmt.Fprintf(w, "volume        %.1f to %.1f L, ideal %.1f%% of the time\n", s.VolumeMin, s.VolumeMax, s.IdealVolumePercent)
	fmt.Fprintf(w, "flow          %.2f to %.2f L/s, ideal %.1f%% of the time\n", s.FlowMin, s.FlowMax, s.IdealFlowPercent)
	fmt.Fprintf(w, "travel        %.2f a minute\n", s.TravelPerMinute)
	fmt.Fprintf(w, "overridden    %.2f%% of scans\n", s.OverriddenPercent)
}

func printThroughput(w io.Writer, t sim.Throughput) {
	fmt.Fprintf(w, "fitness       %.2f\n", t.Fitness)
	fmt.Fprintf(w, "delivered     %.1f%% of the demand\n", t.DeliveredPercent)
	fmt.Fprintf(w, "violations    %d, and %.2f L overflowed\n", t.Violations(), t.OverflowLitres)
	fmt.Fprintf(w, "power         %.3f kW\n", t.PowerKW)
	fmt.Fprintf(w, "overridden    %.2f%% of scans\n", t.OverriddenPercent)
}
