package modbusd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/sim/fault"
)

// serialLine is the front of Modbus RTU.
type serialLine struct {
	open    func() (modbus.Port, error)
	release func() error
	pace    modbus.Line
	port    modbus.Port // nil while unplugged
}

// isDevice reports whether a path leads to a device, and not by a simulator's link.
func isDevice(path string) bool {
	info, err := os.Stat(path)
	_, lockErr := os.Lstat(path + lockSuffix)
	return err == nil && info.Mode()&fs.ModeCharDevice != 0 && lockErr != nil
}

func listenSerial(line modbus.Line) (front, error) {
	l := &serialLine{release: func() error { return nil }}
	l.open = func() (modbus.Port, error) {
		port, err := modbus.OpenSerial(line)
		if err != nil {
			return nil, err
		}
		return &realPort{Port: port, gap: line.FrameGap()}, nil
	}
	return l, l.plug()
}

// realPort leaves the pace of bytes to its UART, and keeps only the gap before a frame.
type realPort struct {
	modbus.Port
	gap    time.Duration
	freeAt time.Time
}

func (p *realPort) Read(buf []byte, deadline time.Time) (int, error) {
	n, err := p.Port.Read(buf, deadline)
	if n > 0 {
		p.freeAt = time.Now().Add(p.gap)
	}
	return n, err
}

func (p *realPort) Write(bytes []byte, deadline time.Time) error {
	sleepUntil(p.freeAt)
	return p.Port.Write(bytes, deadline)
}

func (l *serialLine) plug() (err error) {
	if l.port == nil {
		l.port, err = l.open()
	}
	return err
}

func (l *serialLine) unplug() error {
	port := l.port
	if port == nil {
		return nil
	}
	l.port = nil
	return port.Close()
}

func (l *serialLine) close() error { return errors.Join(l.unplug(), l.release()) }

func (l *serialLine) serve(ctx context.Context, s *Server) (err error) {
	for err == nil && ctx.Err() == nil {
		if s.suffers(fault.Replug) {
			err = l.unplug()
			pause.For(ctx, tick)
		} else if err = l.plug(); err == nil {
			err = s.converse(ctx, l.port, l.pace)
		}
	}
	return err
}
