package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Failed marks an error as a failed check or a failure at work, which exits with status 1.
// Every other error is bad usage or input, and exits with status 2. Failed(nil) is nil.
func Failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// instead, if a build sets it, takes the place of the command.
var instead func(root *cobra.Command) int

// Run executes a command and returns the exit status.
// The command's context ends on SIGINT, SIGTERM and any other signals that are given.
func Run(root *cobra.Command, others ...os.Signal) int {
	if instead != nil {
		return instead(root)
	}
	ctx, stop := signal.NotifyContext(context.Background(), append(others, os.Interrupt, syscall.SIGTERM)...)
	defer stop()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(root.ErrOrStderr(), err)
	if _, ok := errors.AsType[failure](err); ok {
		return 1
	}
	return 2
}

// SurviveClosedOutput is for a command that drives outputs. Without it, the first
// line printed after its reader has gone would kill the process with the pumps on.
func SurviveClosedOutput() { signal.Ignore(syscall.SIGPIPE) }

// Args accepts from least to most arguments, and otherwise shows how the command is used.
func Args(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// SetFlag adds the repeatable --set flag and returns where its values land.
func SetFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "override a key of the site file, as `KEY=VALUE`; repeatable")
}
