package main

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/internal/table"
)

const aboutLogs = "LOG is a state folder, an archive or a JSON Lines export."

// logFlags are the flags by which the audit commands choose part of a log and say who may have signed it.
type logFlags struct {
	filter   logfile.Filter
	from, to string
	keys     []string
}

func (f *logFlags) addController(cmd *cobra.Command) *logFlags {
	cmd.Args = cli.Args(1, 1)
	cmd.Flags().StringArrayVar(&f.filter.Controllers, "controller", nil,
		"only the controller with this `NAME`; repeatable")
	return f
}

func (f *logFlags) addRuns(cmd *cobra.Command) *logFlags {
	cmd.Flags().StringVar(&f.from, "from", "", "only what began at this `TIME` or later, "+
		"such as 2026-03-01 or \"2026-03-01 06:00\"; UTC unless it has an offset")
	cmd.Flags().StringVar(&f.to, "to", "", "only what began before this `TIME`; a date alone includes that day")
	cmd.Flags().StringArrayVar(&f.filter.Runs, "run", nil, "only the run with this `ID`; repeatable")
	return f
}

func (f *logFlags) addKey(cmd *cobra.Command) *logFlags {
	cmd.Flags().StringArrayVar(&f.keys, "key", nil,
		"require this public `KEY` as the signer; repeat it for an archive of several controllers")
	return f
}

// read checks the flags' values.
func (f *logFlags) read() (filter logfile.Filter, trusted []audit.Key, err error) {
	filter = f.filter
	if f.from != "" {
		if filter.From, _, err = table.Moment(f.from); err != nil {
			return filter, nil, fmt.Errorf("--from: %w", err)
		}
	}
	if f.to != "" {
		var wholeDay bool
		if filter.To, wholeDay, err = table.Moment(f.to); err != nil {
			return filter, nil, fmt.Errorf("--to: %w", err)
		}
		if wholeDay {
			filter.To = filter.To.Add(24 * time.Hour)
		}
		if !filter.To.After(filter.From) {
			return filter, nil, errors.New("--to must come after --from")
		}
	}
	trusted, err = audit.ReadKeys(f.keys...)
	return filter, trusted, err
}

// chosenLog is an open log with what the flags say of it.
type chosenLog struct {
	*logfile.Log
	filter    logfile.Filter
	histories []string
	trusted   []audit.Key
}

// run makes a command's RunE from the work that it does on an open log.
func (f *logFlags) run(work func(cmd *cobra.Command, log chosenLog) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		var log chosenLog
		if log.filter, log.trusted, err = f.read(); err != nil {
			return err
		}
		if log.Log, err = logfile.Open(args[0]); logfile.IsDamaged(err) {
			return cli.Failed(err)
		} else if err != nil {
			return err
		}
		defer log.Close()
		if log.histories, err = log.Choose(log.filter); err != nil {
			return err
		}
		return work(cmd, log)
	}
}

func (log chosenLog) oneController() error {
	if len(log.histories) == 0 {
		return fmt.Errorf("%s holds no records yet", log.Path())
	}
	for _, history := range log.histories {
		if audit.ControllerOf(history) != audit.ControllerOf(log.histories[0]) {
			return fmt.Errorf("%s holds the controllers %q; choose one with --controller", log.Path(), log.histories)
		}
	}
	return nil
}

// verified returns the records of each history, if they all verify.
func (log chosenLog) verified(cmd *cobra.Command) (histories []iter.Seq2[*audit.Record, error], _ error) {
	for _, history := range log.histories {
		chain, records, err := log.Verified(history, log.trusted...)
		if err != nil {
			return nil, err
		}
		cmd.PrintErrln(audit.Printable(chain.String()))
		if !chain.OK() {
			return nil, cli.Failed(errors.New("no flows are given from a log that does not verify; " +
				"flyball audit report shows what it holds"))
		}
		histories = append(histories, records)
	}
	return histories, nil
}
