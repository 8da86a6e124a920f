package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // an industrial PC may have no zone files

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/calibrate"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/cmd/internal/cli"
)

func calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate LOG --meter FILE.csv",
		Short: "Correct the reconstructed flows by a reference meter, circuit by circuit",
		Long: "Compare the reconstructed flow with a reference meter's, " +
			"and store a correction for each circuit beside the log.\n" +
			"The other audit commands then use it, from the first metered run on. " + aboutLogs,
	}
	path := cmd.Flags().String("meter", "", "the meter's `FILE.csv`, with the columns time and flow")
	mover := cmd.Flags().String("mover", "supply", "the `NAME` of the mover whose flow was metered")
	zoneName := cmd.Flags().String("zone", "UTC",
		"the `ZONE` of the meter's times, unless they say: Local, or such as Europe/Berlin")
	flags := new(logFlags).addKey(cmd).addController(cmd).addRuns(cmd)
	cmd.RunE = flags.run(func(cmd *cobra.Command, log chosenLog) (failure error) {
		zone, err := time.LoadLocation(*zoneName)
		if err != nil || *path == "" {
			return errors.Join(err, fmt.Errorf("usage: %s", cmd.UseLine()))
		}
		if err := log.oneController(); err != nil {
			return err
		}
		meter, err := calibrate.ReadMeter(*path, *mover, zone)
		if err != nil {
			return err
		}
		stored, err := runs.ReadCalibrations(log.Path())
		if err != nil {
			return err
		}
		histories, err := log.verified(cmd)
		if err != nil {
			return err
		}
		var made runs.Calibrations
		for _, records := range histories {
			some, err := calibrate.Fit(records, log.filter, meter, *mover)
			made = append(made, some...)
			failure = errors.Join(failure, err)
		}
		if len(made) == 0 && failure == nil {
			from, to := meter.Span()
			failure = fmt.Errorf("nothing was running from %s to %s UTC, which is when the meter read; "+
				"check its clock, and --zone", from.Format(time.DateTime), to.Format(time.DateTime))
		}
		for _, c := range made {
			cmd.Println(audit.Printable(describeCalibration(c)))
			c.Who = audit.OwnAccount()
			stored = append(stored, c)
		}
		if len(made) > 0 {
			if err := stored.Write(log.Path()); err != nil {
				return cli.Failed(err)
			}
			cmd.Println("calibration:", runs.CalibrationPath(log.Path()))
		}
		return cli.Failed(failure)
	})
	return cmd
}

func describeCalibration(c runs.Calibration) string {
	var drives []string
	for _, name := range slices.Sorted(maps.Keys(c.Drives)) {
		drives = append(drives, fmt.Sprintf("%s %+.1f%%", name, 100*(c.Drives[name].Scale-1)))
	}
	return fmt.Sprintf("%s: over %d s the error was %.2f%% and is now %.2f%%; power against its law: %s",
		c.Circuit, c.Seconds, c.Before, c.After, strings.Join(drives, ", "))
}
