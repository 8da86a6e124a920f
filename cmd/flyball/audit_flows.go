package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func flowsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flows LOG",
		Short: "Print the reconstructed flows of every run as CSV",
		Long: `Verifies the log, and prints a row for every scan of every run: unix_time in seconds, and for
each mover NAME_flow and NAME_flow_sigma in L/s. LOG is a state folder, an archive or a JSON Lines export.`,
		Args: cli.Args(1, 1),
	}
	controller := cmd.Flags().String("controller", "", "the `NAME` of the controller, if the log holds several")
	keys := cmd.Flags().StringArray("key", nil, "the path of a public `KEY` that may have signed the log; repeatable")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		log, err := logfile.Open(args[0])
		if err != nil {
			return err
		}
		defer log.Close()
		switch names := log.Controllers(); {
		case *controller != "":
		case len(names) == 0:
			return fmt.Errorf("%s holds no records yet", args[0])
		case len(names) == 1:
			*controller = names[0]
		default:
			return fmt.Errorf("%s holds the controllers %q; choose one with --controller", args[0], names)
		}
		chain, records, err := runs.Verified(log, *controller, *keys...)
		if err != nil {
			return err
		}
		if !chain.OK() {
			return cli.Failed(errors.New(chain.String() + "\nNo flows are given from a log that does not verify; flyball audit report shows what it holds."))
		}
		remark := func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) }
		remark(chain.String())
		return cli.Failed(runs.WriteCSV(cmd.OutOrStdout(), records, remark))
	}
	return cmd
}
