package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit/report"
	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report LOG --out FILE.html",
		Short: "Judge every run in a log and write the evidence as one HTML page",
		Long: `Verifies the log, reconstructs the flows and gives each run a verdict: pass, fail or inconclusive.
The page is written whatever the verdict, and the exit status is 1 unless every run passes.
LOG is a state folder, an archive or a JSON Lines export.`,
		Args: cli.Args(1, 1),
	}
	out := cmd.Flags().String("out", "", "the `FILE.html` to write")
	keys := cmd.Flags().StringArray("key", nil, "the path of a public `KEY` that may have signed the log; repeatable")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *out == "" {
			return errors.New("say where the page goes, as in --out report.html")
		}
		summary, err := report.WriteFile(*out, args[0], *keys...)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%v\nreport: %s\n", summary, *out)
		if summary.Verdict != report.Pass {
			return cli.Failed(fmt.Errorf("the verdict is %v", summary.Verdict))
		}
		return nil
	}
	return cmd
}
