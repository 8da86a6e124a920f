package main

import (
	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/examples"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init TEMPLATE DIR",
		Short:   "Write a site file, a plant file and a certified policy from a template",
		Long:    "Write a site file, a plant file and a certified policy from a template: cip, cip-plc or bulk.\nThe template tanks has no policy, and is for the tutorial.",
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
