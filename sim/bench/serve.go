package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/sim/modbusd"
	"github.com/flyball-control/flyball/sim/plc"
)

type server interface {
	Serve(ctx context.Context) error
	Close() error
}

// Servers are a bench's devices, listening.
type Servers []server

// folder returns where a site's simulator keeps its certificates and its socket.
func folder(s *site.Site) string { return filepath.Join(s.StateDir, "sim") }

// Listen puts each of the site's devices at its URL. Only with hardware will
// it take a real serial port, or an address that other machines can reach.
func (b *Bench) Listen(hardware bool) (Servers, error) {
	var servers Servers
	faces := b.faces()
	for _, bus := range bank.Buses(b.site.Bank()) {
		var units []modbusd.Unit
		var s server
		var err error
		first := faces[bus[0]]
		if first.device.OPCUA != nil {
			s, err = plc.Listen(first.device.OPCUAConfig(), first.plcOptions(hardware))
		} else {
			for _, d := range bus {
				units = append(units, faces[d].unit())
			}
			if hardware {
				s, err = modbusd.ListenOnHardware(units...)
			} else {
				s, err = modbusd.Listen(units...)
			}
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", first.device.Name, err), servers.Close())
		}
		servers = append(servers, s)
	}
	return servers, nil
}

func (f face) plcOptions(hardware bool) plc.Options {
	options := plc.Options{
		Process:  f,
		Faults:   f.Active,
		Dir:      filepath.Join(folder(f.site), f.device.Name),
		Hardware: hardware,
	}
	if f.options.Polled {
		options.Poll = f.Poll
	}
	return options
}

func (f face) unit() modbusd.Unit {
	unit := modbusd.Unit{Config: f.device.ModbusConfig(), Process: f, Faults: f.Active}
	if f.options.Polled {
		unit.Lockstep = f
	}
	return unit
}

// Serve answers requests until the context ends or a server fails.
func (ss Servers) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range ss {
		group.Go(func() error { return s.Serve(ctx) })
	}
	return group.Wait()
}

// Close frees every port and link.
func (ss Servers) Close() error {
	var errs []error
	for _, s := range ss {
		errs = append(errs, s.Close())
	}
	return errors.Join(errs...)
}

// ServeWithGrace is Serve, but outlasts its context for a moment:
// a controller that is ended by the same signal has its safe values to write.
func (ss Servers) ServeWithGrace(ctx context.Context) error {
	const grace = 300 * time.Millisecond
	serving, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, end) })
	return ss.Serve(serving)
}
