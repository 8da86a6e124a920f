package main

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flyball-control/flyball/cmd/internal/cli"
	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/fieldbus/opcua"
)

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan (URL | SITE [DEVICE])",
		Short: "Find Modbus units, list a Wago rail or browse an OPC UA server, and print tags ready to paste",
		Long: "Find Modbus units, list a Wago rail or browse an OPC UA server, and print tags ready to paste. " +
			"Nothing is written.",
		Example: "  flyball io scan 'rtu:///dev/ttyUSB0?baud=115200&parity=even'\n" +
			"  flyball io scan tcp://192.0.2.10\n  flyball io scan site.toml plc",
		Args: cli.Args(1, 2),
	}
	overrides := cli.SetFlag(cmd)
	units := cmd.Flags().String("units", "",
		"the Modbus units `A-B` to try (default: a site's own; else 1-247 on a line and 1 over TCP)")
	timeout := cmd.Flags().Duration("timeout", 0, "the `TIME` for a unit to answer (default: a site's own; "+
		"else 50ms and the wire's time on a line, and 500ms over a network)")
	echo := cmd.Flags().Bool("echo", false, "the adapter hands back what it sends")
	root := cmd.Flags().String("root", "", "browse only below this `NODE`")
	insecure := cmd.Flags().Bool("insecure", false, "browse an opc.tcp:// URL anonymously and without security")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		device, err := scanTarget(args, *overrides, *insecure)
		if err != nil {
			return err
		}
		if device.OPCUA != nil {
			found, err := commission.Browse(cmd.Context(), *device.OPCUA, device.Name, *root, cmd.OutOrStdout())
			if err == nil && found == 0 {
				err = errors.New("the server shows no variables; " +
					"publish some in the PLC's program, or log in as a user who may see them")
			}
			return cli.Failed(err)
		}

		c := device.Modbus
		scan := commission.LineScan{
			Name:     device.Name,
			Endpoint: c.Endpoint,
			Echo:     c.Echo || *echo,
			Timeout:  c.Timeout,
			Units:    []uint8{c.Unit},
		}
		if *timeout > 0 {
			scan.Timeout = *timeout
		}
		if *units == "" && strings.Contains(args[0], "://") && c.Endpoint.Kind != modbus.TCP {
			*units = "1-247"
		}
		if *units != "" {
			first, last, ok := parseRange(*units)
			if !ok || last > math.MaxUint8 || c.Endpoint.Kind != modbus.TCP && (first < 1 || last > 247) {
				return fmt.Errorf("--units %q: write the first and the last, within 1-247 on a line and 0-255 over TCP",
					*units)
			}
			scan.Units = nil
			for unit := first; unit <= last; unit++ {
				scan.Units = append(scan.Units, uint8(unit))
			}
		}
		bar := newProgress(cmd.ErrOrStderr(), len(scan.Units))
		scan.Progress = func(tried int) { bar.show(tried, fmt.Sprint("unit ", scan.Units[tried-1])) }
		var text strings.Builder
		found, err := scan.Run(cmd.Context(), &text)
		bar.finish()
		cmd.Print(&text)
		if err == nil && found == 0 {
			err = errors.New("no unit answered; " +
				"check the power, the wiring, the baud rate and the parity, or try other --units or a longer --timeout")
		}
		return cli.Failed(err)
	}
	return cmd
}

// scanTarget returns the device that a URL describes, or that a site has.
func scanTarget(args, overrides []string, insecure bool) (bank.Config, error) {
	url := args[0]
	switch {
	case !strings.Contains(url, "://"):
		s, err := site.LoadDevices(args[0], overrides)
		if err != nil {
			return bank.Config{}, err
		}
		device, err := chooseDevice(s, args[1:], "device", func(*site.Device) bool { return true })
		if err != nil {
			return bank.Config{}, err
		}
		return device.Config, device.CheckFiles()
	case len(args) > 1 || len(overrides) > 0:
		return bank.Config{}, errors.New("a URL takes no DEVICE and no --set; give either a URL or a site file")
	case !strings.HasPrefix(strings.ToLower(url), "opc."):
		endpoint, err := modbus.ParseEndpoint(url)
		c := &modbus.Config{Endpoint: endpoint, Unit: 1, Timeout: 500 * time.Millisecond}
		if err == nil && endpoint.Kind == modbus.RTU {
			const longestReply = 150 // bytes: a coupler's list of modules, with its request
			c.Timeout = 50*time.Millisecond + endpoint.Line.WireTime(longestReply)
		}
		return bank.Config{Name: "io", Modbus: c}, err
	case insecure:
		c := &opcua.Config{URL: url, Security: opcua.None, Timeout: time.Second}
		return bank.Config{Name: "plc", OPCUA: c}, c.Validate()
	}
	return bank.Config{}, errors.New("a secure connection needs certificates; " +
		"put the URL in a site file, run flyball io trust, and scan that device, or add --insecure")
}
