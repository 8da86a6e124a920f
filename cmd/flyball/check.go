package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/safety"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SITE",
		Short: "Validate a site without touching a device, and print its read plan and bus load",
		Args:  cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := site.Load(args[0], *overrides)
		if err != nil {
			return err
		}
		return printSite(cmd.OutOrStdout(), s)
	}
	return cmd
}

func printSite(out io.Writer, s *site.Site) error {
	w, p, d := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), s.Control.Plant, s.Device
	fmt.Fprintf(w, "controller\t%s\ncircuit\t%s\nmode\t%s\n", s.Name, p.Circuit, s.Control.Mode)
	if s.Policy != nil {
		fmt.Fprintf(w, "policy\t%s (sha256 %s)\n", s.PolicyPath, s.Policy.Hash)
	}
	for i, m := range p.Movers {
		if demands := safety.Demands(p, i); m.Paced {
			fmt.Fprintf(w, "%s\tmay be held at %.2f to %.2f L/s within the envelope\n", m.Name, demands.Low, demands.High)
		}
	}
	fmt.Fprintf(w, "coupler\tunit %d on %s at %d baud, watchdog %v\nrail\t%s\n", d.Unit, d.Line.Path, d.Line.Baud, d.Watchdog, d.Rail)

	fmt.Fprint(w, "\nTAG\tAREA\tADDRESS\tON THE WIRE\tRANGE\n")
	for _, tag := range slices.Concat(d.Inputs, d.Outputs) {
		register, bit := d.Rail.Image().Locate(tag)
		if tag.Area.IsBit() {
			fmt.Fprintf(w, "%s\t%s\t%d\tregister %d, bit %d\toff, on\n", tag.Name, tag.Area, tag.Address, register, bit)
		} else {
			fmt.Fprintf(w, "%s\t%s\t%d\tregister %d\t%v to %v %s\n", tag.Name, tag.Area, tag.Address, register, tag.Low, tag.High, tag.Unit)
		}
	}

	plan := d.Plan()
	fmt.Fprint(w, "\nREAD PLAN\tFUNCTION\tADDRESS\tREGISTERS\tSCANS\n")
	for _, r := range plan.Requests {
		fmt.Fprintf(w, "%s\t%d\t0x%04X\t%d\t1 in %d\n", r.Purpose, r.Function, r.Address, r.Count, r.Every)
	}
	fmt.Fprintf(w, "\nbus load: %.1f ms a scan, %.1f%% of the period\nok\n", 1000*plan.WireTime.Seconds(), 100*plan.WireTime.Seconds()/site.Period.Seconds())
	return w.Flush()
}
