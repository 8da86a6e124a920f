package main

import (
	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/examples"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init TEMPLATE DIR",
		Short: "Write a site file, a plant file and any certified policy from a template",
		Long: `Write a site file and a plant file from a template.

These come with a certified policy:
  cip            a clean-in-place circuit behind a Wago coupler
  cip-plc        the same, with a PLC that requests the run and selects the circuit
  bulk           a bulk-goods line, with every signal in its PLC

These run in the mode fallback:
  station        a pumping station of seven pumps, behind a PLC on Modbus TCP
  well           a wet well with a radar, and two pumps on one main
  quadruple      the quadruple tank, at its minimum-phase setting
  quadruple-nmp  the same, at its non-minimum-phase setting
  tanks          three tanks in a row, for the tutorial`,
		Example: "  flyball init cip site --circuit mixing",
		Args:    cli.Args(2, 2),
	}
	circuit := cmd.Flags().String("circuit", "", "select the circuit `NAME` in the site file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, err := examples.Write(args[0], args[1], examples.Options{Circuit: *circuit})
		if err != nil {
			return err
		}
		cmd.Println(path)
		return nil
	}
	return cmd
}
