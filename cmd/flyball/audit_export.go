package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func exportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "export LOG --format jsonl|csv",
		Short: "Print a log, one record a line",
		Long: "Print a log, one record a line. LOG is a state folder, an archive or a JSON Lines export.\n" +
			"JSON Lines verifies by itself. CSV is for spreadsheets and cannot be verified, so verify the log first.",
		Args: cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write := (*logfile.Log).WriteJSONL
			if format == "csv" {
				write = (*logfile.Log).WriteCSV
			} else if format != "jsonl" {
				return fmt.Errorf("unknown format %q; use jsonl or csv", format)
			}
			log, err := logfile.Open(args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			return cli.Failed(write(log, cmd.OutOrStdout()))
		},
	}
	cmd.Flags().StringVar(&format, "format", "jsonl", "`jsonl` or csv")
	return cmd
}
