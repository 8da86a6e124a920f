// Flyball is the engineer's tool: it writes and checks sites, simulates plants, trains policies and audits logs.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge"
)

func main() { os.Exit(cli.Run(rootCommand())) }

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false // they are listed in the order of a commissioning
	root := &cobra.Command{
		Use:     "flyball",
		Short:   "Commission, simulate, train and audit a Flyball controller",
		Version: edge.Build(),
	}
	root.SetOut(os.Stdout)
	audit := &cobra.Command{
		Use:   "audit",
		Short: "Verify, export and report on a log",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("audit needs a command; see %s --help", cmd.CommandPath())
		},
	}
	audit.AddCommand(verifyCommand(), exportCommand(), flowsCommand(), reportCommand())
	root.AddCommand(demoCommand(), initCommand(), checkCommand(), simCommand(), campaignCommand(), trainCommand(), collectCommand(), audit)
	return root
}
