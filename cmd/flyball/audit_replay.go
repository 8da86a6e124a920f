package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/replay"
	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/decider"
	"github.com/flyball-control/flyball/policy/registry"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay LOG [--policy FILE]",
		Short: "Recompute every decision in a log",
		Long: "Verifies the log, recomputes every decision from it alone, and names the first in each run that comes out otherwise.\n" +
			"With --policy, another policy is shown the same scans. The plant does not answer it, so this says where it\n" +
			"would have differed and not how it would have fared. " + aboutLogs,
	}
	path := cmd.Flags().String("policy", "", "show where the policy in this `FILE` would have differed")
	asCSV := cmd.Flags().Bool("csv", false, "with --policy: print each difference as CSV, and the rest on stderr")
	cmd.RunE = new(logFlags).addKey(cmd).addController(cmd).addRuns(cmd).run(func(cmd *cobra.Command, log chosenLog) (err error) {
		var other *registry.Policy
		if *path != "" {
			if other, err = registry.Read(*path); err != nil {
				return err
			}
		} else if *asCSV {
			return errors.New("--csv lists where another policy differs; name it with --policy")
		}
		replayer, out := replay.Replayer{Open: decider.Opener(other), Filter: log.filter}, cmd.OutOrStdout()
		if *asCSV {
			rows := bufio.NewWriter(out)
			defer func() { err = errors.Join(err, rows.Flush()) }()
			replayer.Differed, out = replay.CSV(rows), cmd.ErrOrStderr()
		}
		passed, scans := true, 0
		for _, history := range log.histories {
			total, ok, err := replayHistory(cmd, out, log, history, replayer)
			if err != nil {
				return err
			}
			passed, scans = passed && ok, scans+total.Agreed
		}
		switch {
		case !passed:
			return cli.Failed(errors.New(cmd.Flags().Arg(0) + " does not replay"))
		case scans == 0:
			return cli.Failed(errors.New("there is no decision to replay; check the log, and any --controller, --from, --to or --run"))
		}
		return nil
	})
	return cmd
}

func replayHistory(cmd *cobra.Command, out io.Writer, log chosenLog, history string, replayer replay.Replayer) (total replay.Total, ok bool, err error) {
	say := func(text string) { fmt.Fprintln(out, audit.Printable(text)) }
	chain, records, err := log.Verified(history, log.trusted...)
	if err != nil {
		return total, false, err
	}
	say(chain.String())
	for s, err := range replayer.Stretches(records) {
		if err = errors.Join(err, cmd.Context().Err()); err != nil {
			return total, false, cli.Failed(err)
		}
		if total.Add(s); s.Skipped > 0 {
			say(s.Name() + ": " + s.Problem)
		}
		if s.Differs && s.Snapshot.Build != edge.Build() {
			say(fmt.Sprintf("  it was recorded by %s, and this is %s; a release may decide otherwise, so try that one", s.Snapshot.Build, edge.Build()))
		}
		for _, line := range s.Comparison() {
			say(line)
		}
	}
	say(history + ": " + total.String())
	return total, chain.OK() && total.OK(), nil
}
