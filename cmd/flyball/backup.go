package main

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/backup"
	"github.com/flyball-control/flyball/edge/site"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup SITE [--out FILE]", Short: "Save what a replacement box would need", Args: cli.Args(1, 1),
		Long: "Save a site's configuration, policies, monitors, certificates, passwords and users in one ZIP file. " +
			"Keep it as you would a password.\n" +
			"The journal and its signing key are left out. The controller may be running.",
	}
	overrides := cli.SetFlag(cmd)
	out := cmd.Flags().String("out", "", "the `FILE` to make (default: NAME-TIME.zip)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := site.LoadWithoutPolicy(args[0], *overrides)
		if err != nil {
			return err
		}
		path := cmp.Or(*out, s.Name+time.Now().UTC().Format("-20060102T150405Z.zip"))
		m, files, err := backup.Write(s, path)
		if err != nil {
			return cli.Failed(err)
		}
		for _, file := range files {
			cmd.PrintErrln("saved", file)
		}
		warnOfLeftOut(cmd, m)
		cmd.Println(path)
		return nil
	}
	return cmd
}

func warnOfLeftOut(cmd *cobra.Command, m backup.Manifest) {
	for _, file := range m.LeftOut {
		cmd.PrintErrf("NOT in the backup, since it lies outside the site's folder: %s; carry it over yourself\n",
			audit.Printable(file))
	}
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE DIR",
		Short: "Make a replacement box from a backup, in an empty folder",
		Args:  cli.Args(2, 2),
	}
	reason := cmd.Flags().String("reason", "", "`TEXT` for the journal")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, stateDir, err := backup.Restore(args[0], args[1], audit.OwnAccount(), *reason)
		if err != nil {
			return err
		}
		warnOfLeftOut(cmd, m)
		path := filepath.Join(args[1], m.Site)
		publicKey := filepath.Join(stateDir, journal.PublicKeyFile)
		cmd.PrintErrf("It has a new key, and will start tripped. "+
			"Make sure that the old box is off the bus, and then:\n"+
			"  1. add %s to the collector's --trust, which retires the old key\n"+
			"  2. flyball check %s, and flyball io read %[2]s\n"+
			"  3. start the controller, and flyball reset %[2]s\n", publicKey, path)
		cmd.Println(path)
		return nil
	}
	return cmd
}
