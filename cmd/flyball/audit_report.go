package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit/report"
	"github.com/flyball-control/flyball/audit/verdict"
	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report LOG --out FILE.html",
		Short: "Judge every run in a log and write the evidence as one HTML page",
		Long: "Verifies the log, reconstructs the flows and gives each run a verdict: pass, fail or inconclusive.\n" +
			"The page is written whatever the verdict, and the exit status is 1 unless every run passes.\n" + aboutLogs,
	}
	out := cmd.Flags().String("out", "", "the `FILE.html` to write")
	index := cmd.Flags().Bool("index", false, "write only the index of the runs, without a section for each")
	flags := new(logFlags).addKey(cmd).addController(cmd).addRuns(cmd)
	cmd.RunE = flags.run(func(cmd *cobra.Command, log chosenLog) error {
		if *out == "" {
			return errors.New("say where the page goes, as in --out report.html")
		}
		options := report.Options{Trusted: log.trusted, Filter: log.filter, IndexOnly: *index}
		summary, err := report.WriteFile(cmd.Context(), *out, log.Log, options)
		if err != nil {
			return err
		}
		cmd.Printf("%v\nreport: %s\n", summary, *out)
		if summary.Verdict != verdict.Pass {
			return cli.Failed(fmt.Errorf("the verdict is %v", summary.Verdict))
		}
		return nil
	})
	return cmd
}
