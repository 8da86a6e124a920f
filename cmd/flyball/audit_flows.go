package main

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/internal/printable"
)

func flowsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flows LOG",
		Short: "Print the reconstructed flows of every run as CSV",
		Long: "Verifies one controller's log, and prints a row for every scan of every run: unix_time in seconds, and for\n" +
			"each mover NAME_flow and NAME_flow_sigma in L/s. " + aboutLogs,
	}
	cmd.RunE = new(logFlags).addKey(cmd).addController(cmd).addRuns(cmd).run(func(cmd *cobra.Command, log chosenLog) error {
		if len(log.histories) == 0 {
			return fmt.Errorf("%s holds no records yet", cmd.Flags().Arg(0))
		}
		remark := func(text string) { cmd.PrintErrln(printable.Line(text)) }
		controller, _, _ := strings.Cut(log.histories[0], "~")
		for _, history := range log.histories {
			if name, _, _ := strings.Cut(history, "~"); name != controller {
				return fmt.Errorf("%s holds the controllers %q; choose one with --controller", cmd.Flags().Arg(0), log.histories)
			}
		}
		var histories []iter.Seq2[*audit.Record, error]
		for _, history := range log.histories {
			chain, records, err := log.Verified(history, log.trusted...)
			if err != nil {
				return err
			}
			if remark(chain.String()); !chain.OK() {
				return cli.Failed(errors.New("no flows are given from a log that does not verify; flyball audit report shows what it holds"))
			}
			histories = append(histories, records)
		}
		return cli.Failed(runs.WriteCSV(cmd.OutOrStdout(), histories, log.filter, remark))
	})
	return cmd
}
