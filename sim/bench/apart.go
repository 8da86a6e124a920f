package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"

	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// Apart returns a site that shares nothing with the real one but its files: each device is on a pty in a folder or at a
// free loopback port, its state and certificates are in that folder, and it has no broker, panel or logins.
func Apart(original *site.Site, dir string) (*site.Site, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	overrides := append(slices.Clone(original.Source.Overrides), "simulated=true",
		"state_dir="+filepath.Join(dir, "state"),
		"mqtt.url=", "panel.listen=", "panel.certificate=", "panel.key=")
	buses := map[modbus.Endpoint]modbus.Endpoint{}
	for _, d := range original.Devices {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer free.Close()
		set := func(key, value string) {
			overrides = append(overrides, fmt.Sprintf("devices.%s.%s=%s", d.Name, key, value))
		}
		if d.OPCUA == nil {
			e := d.Modbus.Endpoint
			_, shared := buses[e]
			if !shared && e.Kind == modbus.RTU {
				tty := filepath.Join(dir, d.Name+".tty")
				line := modbus.Line{Path: tty, Baud: e.Line.Baud, Parity: e.Line.Parity, StopBits: e.Line.StopBits}
				buses[e] = modbus.Endpoint{Kind: e.Kind, Line: line}
			} else if !shared {
				buses[e] = modbus.Endpoint{Kind: e.Kind, Address: free.Addr().String()}
			}
			set("url", buses[e].String())
			continue
		}
		set("url", "opc.tcp://"+free.Addr().String())
		if d.OPCUA.ServerCertificate != "" {
			set("server_certificate", filepath.Join(dir, d.Name+".pem"))
			set("certificate", filepath.Join(dir, "flyball.crt"))
			set("key", filepath.Join(dir, "flyball.key"))
		}
		login := map[string]string{
			"user":             d.OPCUA.User,
			"password_file":    d.OPCUA.PasswordFile,
			"user_certificate": d.OPCUA.UserCertificate,
			"user_key":         d.OPCUA.UserKey,
		}
		for key, value := range login {
			if value != "" {
				set(key, "")
			}
		}
	}
	return site.Load(original.Source.Path, overrides)
}

// Introduce makes a site trust the OPC UA servers of its simulator, which are serving.
func Introduce(ctx context.Context, s *site.Site) error {
	for k := range s.Devices {
		d := &s.Devices[k]
		if d.OPCUA != nil && d.OPCUA.ServerCertificate != "" {
			if err := commission.Trust(ctx, s, d, "", func() bool { return true }, io.Discard); err != nil {
				return err
			}
		}
	}
	return nil
}
