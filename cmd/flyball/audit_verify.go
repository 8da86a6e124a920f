package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func verifyCommand() *cobra.Command {
	var keys []string
	cmd := &cobra.Command{
		Use:   "verify LOG [--key KEY]",
		Short: "Check a log's chain and signatures",
		Long: "Check a log's chain and signatures, and name the first bad record.\n" +
			"LOG is a state folder, an archive or a JSON Lines export. Without --key, anyone could have signed it.",
		Args: cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			log, err := logfile.Open(args[0])
			if logfile.IsDamaged(err) {
				return cli.Failed(err)
			}
			if err != nil {
				return err
			}
			defer log.Close()
			passed := len(log.Controllers()) > 0
			if !passed {
				fmt.Fprintln(cmd.OutOrStdout(), "The log holds no records.")
			}
			for _, controller := range log.Controllers() {
				v, err := log.Verify(controller, keys...)
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), v)
				passed = passed && v.OK()
			}
			if !passed {
				return cli.Failed(fmt.Errorf("%s does not verify", args[0]))
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&keys, "key", nil, "require this public `KEY` as the signer; repeat it for an archive of several controllers")
	return cmd
}
