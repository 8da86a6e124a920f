package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/opcua"
	"github.com/flyball-control/flyball/internal/pause"
)

// confirm asks a question, to which anything but yes is no.
func confirm(cmd *cobra.Command, question string) bool {
	cmd.PrintErrf("%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // the end of the input is an answer too
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-cmd.Context().Done():
		return false
	}
}

// chooseDevice returns the device that the arguments after SITE name, or the only one that fits.
func chooseDevice(s *site.Site, args []string, what string, fits func(*site.Device) bool) (*site.Device, error) {
	var names []string
	var devices []*site.Device
	for d := range s.Devices {
		device := &s.Devices[d]
		if fits(device) {
			names = append(names, device.Name)
			devices = append(devices, device)
		}
	}
	if len(args) == 0 && len(devices) == 1 {
		return devices[0], nil
	}
	if len(args) > 0 && slices.Contains(names, args[0]) {
		return devices[slices.Index(names, args[0])], nil
	}
	if len(devices) == 0 {
		return nil, fmt.Errorf("the site has no %s; add one under [devices]", what)
	}
	return nil, fmt.Errorf("name the %s after the site file, one of: %s", what, strings.Join(names, ", "))
}

func trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust SITE [DEVICE]",
		Short: "Make our OPC UA certificate, and trust a server's",
		Long: "Make our OPC UA certificate if there is none, show the server's fingerprint, " +
			"and pin its certificate if you agree.\n" +
			"Compare the fingerprint with the one in the PLC's own tool first.",
		Args: cli.Args(1, 2),
	}
	overrides := cli.SetFlag(cmd)
	expected := cmd.Flags().String("fingerprint", "",
		"do not ask, but trust only a certificate with this SHA-256 or SHA-1 `HEX`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := site.LoadDevices(args[0], *overrides)
		if err != nil {
			return err
		}
		secure := func(d *site.Device) bool { return d.OPCUA != nil && d.OPCUA.Security != opcua.None }
		device, err := chooseDevice(s, args[1:], "OPC UA server with security", secure)
		if err != nil {
			return err
		}
		consent := func() bool {
			return confirm(cmd,
				"Does the PLC's own tool show the same fingerprint for the server?")
		}
		return cli.Failed(commission.Trust(cmd.Context(), s, device, *expected, consent, cmd.OutOrStdout()))
	}
	return cmd
}

// openWatcher serves read and watch, whose arguments are SITE [TAG...].
func openWatcher(cmd *cobra.Command, args, overrides []string) (*commission.Watcher, error) {
	s, err := site.LoadDevices(args[0], overrides)
	if err != nil {
		return nil, err
	}
	w, err := commission.NewWatcher(s, args[1:])
	if err == nil {
		w.Settle(cmd.Context())
	}
	return w, err
}

func readCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read SITE [TAG...]",
		Short: "Show each input's raw value, scaled value, quality and age",
		Long: "Show each input's raw value, scaled value, quality and age. Nothing is written. " +
			"Any input that is not good gives exit status 1.",
		Args: cli.Args(1, 1+site.MaxTags),
	}
	overrides := cli.SetFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := openWatcher(cmd, args, *overrides)
		if err != nil {
			return err
		}
		defer w.Close()
		if _, err := fmt.Fprint(cmd.OutOrStdout(), w.Display().Table); err != nil || w.Bad() == 0 {
			return cli.Failed(err)
		}
		return cli.Failed(errors.Join(w.Err(), fmt.Errorf("inputs that are not good: %d", w.Bad())))
	}
	return cmd
}

// showInputs prints the latest poll: in place on a terminal, and elsewhere one table after another.
func showInputs(cmd *cobra.Command, display commission.Display, heading string) error {
	if isTerminal(cmd.OutOrStdout()) {
		cmd.Print("\x1b[H\x1b[2J")
	}
	cmd.Println(time.Now().Format("2006-01-02 15:04:05.0"), heading)
	_, err := fmt.Fprintln(cmd.OutOrStdout(), display.Table)
	if display.Err != nil {
		cmd.PrintErrln(display.Err)
	}
	return err
}

func watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch SITE [TAG...]",
		Short: "Show the inputs again and again, until interrupted",
		Args:  cli.Args(1, 1+site.MaxTags),
	}
	overrides := cli.SetFlag(cmd)
	every := cmd.Flags().Duration("every", time.Second, "the `TIME` between readings")
	count := cmd.Flags().Uint("count", 0, "end after `N` readings")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *every < 50*time.Millisecond || *every > 2*time.Second { // slower, and a live heartbeat could look stopped
			return errors.New("give --every a time from 50ms to 2s")
		}
		w, err := openWatcher(cmd, args, *overrides)
		if err != nil {
			return err
		}
		defer w.Close()
		for shown := uint(1); ; shown++ {
			err := showInputs(cmd, w.Display(), "")
			if err != nil || shown == *count || !pause.For(cmd.Context(), *every) {
				return cli.Failed(err)
			}
			w.Poll()
		}
	}
	return cmd
}

func writeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "write SITE [TAG=VALUE...]",
		Short: "Force outputs for a loop check, and return them to their safe values",
		Long: "Force outputs for a loop check, showing the inputs meanwhile, and return them to their safe values.\n" +
			"It asks first, is recorded in the journal, and is refused while a controller runs. " +
			"It ends early if an interlock\n" +
			"goes off, or if a mover that can turn would take a level beyond its limits. Ctrl-C ends it too.\n" +
			"A VALUE is in its tag's own unit, such as Hz.\n" +
			"With no TAG it writes every safe value, which also clears a coupler's expired watchdog.",
		Example: "  flyball io write site.toml supply_command=1     # 20 mA, with the run signal off\n" +
			"  flyball io write site.toml valve_open=on supply_run=on supply_command=0.3 --for 5s",
		Args: cli.Args(1, 1+site.MaxTags),
	}
	overrides := cli.SetFlag(cmd)
	duration := cmd.Flags().Duration("for", 10*time.Second, "the `TIME` after which the safe values return")
	maxSpeed := cmd.Flags().Float64("max-speed", 0.5,
		"the highest `SPEED` of a mover that can turn, as a fraction of full speed")
	reason := cmd.Flags().String("reason", "", "`TEXT` for the journal")
	yes := cmd.Flags().Bool("yes", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := site.LoadWithoutPolicy(args[0], *overrides)
		if err != nil {
			return err
		}
		check, err := commission.NewLoopCheck(s, args[1:], *duration, *maxSpeed)
		if err != nil {
			return err
		}
		cli.SurviveClosedOutput()
		consent := func() bool {
			return *yes || confirm(cmd, fmt.Sprintf("This will %s.\nEquipment may move. Is everyone clear of it?",
				check))
		}
		err = check.Run(cmd.Context(), *reason, consent, func(display commission.Display) {
			// The check goes on to its safe end even if nothing can be shown.
			_ = showInputs(cmd, display, "OUTPUTS ARE FORCED; Ctrl-C ends it")
		})
		if err == nil {
			cmd.Println("The outputs are at their safe values.")
		}
		return cli.Failed(err)
	}
	return cmd
}

func safeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "safe SITE",
		Short: "Write the safe values after a controller has ended",
		Long: "Write the safe values after a controller has ended, as its systemd unit does. It goes by the site\n" +
			"as that controller had it, so the state folder may be given in place of SITE.\n" +
			"Nothing is written if the mode was observe, nor to a device that a running controller holds.",
		Args: cli.Args(1, 1),
	}
	overrides := cli.SetFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stateDir, source, err := locate(args[0], *overrides)
		if err != nil {
			return err
		}
		done, err := edge.MakeSafe(stateDir, source)
		if err == nil {
			cmd.Println(done)
		}
		return cli.Failed(err)
	}
	return cmd
}
