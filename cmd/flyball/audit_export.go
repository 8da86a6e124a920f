package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export LOG --format jsonl|csv",
		Short: "Print a log, one record a line",
		Long: "Print a log, one record a line. " + aboutLogs + "\n" +
			"JSON Lines verifies by itself. CSV is for spreadsheets and cannot be verified, so verify the log first.",
	}
	format := cmd.Flags().String("format", "jsonl", "`jsonl` or csv")
	cmd.RunE = new(logFlags).addController(cmd).addRuns(cmd).run(func(cmd *cobra.Command, log chosenLog) error {
		switch {
		case *format == "csv":
			return cli.Failed(log.WriteCSV(cmd.OutOrStdout(), log.histories, log.filter))
		case *format != "jsonl":
			return fmt.Errorf("unknown format %q; use jsonl or csv", *format)
		case !log.filter.Whole():
			return errors.New("part of a history would not verify; " +
				"leave out --from, --to and --run, or use --format csv")
		}
		return cli.Failed(log.WriteJSONL(cmd.OutOrStdout(), log.histories))
	})
	return cmd
}
