// Flyball is the engineer's tool: it writes and checks sites, simulates plants, trains policies and audits logs.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func main() { os.Exit(cli.Run(rootCommand())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "flyball",
		Short: "Commission, simulate, train and audit a Flyball controller",
	}
	return root
}
