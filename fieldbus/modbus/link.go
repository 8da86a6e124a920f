package modbus

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// errPortLost marks an I/O error. The port is closed, and the next request opens it again.
var errPortLost = errors.New("the connection failed, and will be reopened")

// link keeps a port open. It tries to open it once a request, so its owner sets the pace.
type link struct {
	open   func(deadline time.Time) (Port, error)
	port   Port // nil while closed
	opens  int
	losses int // times that the port has failed, after which anything may be behind it
	wasPTY atomic.Bool
}

func (l *link) connect(deadline time.Time) error {
	if l.port != nil {
		return nil
	}
	p, err := l.open(deadline)
	if err != nil {
		return err
	}
	if s, ok := p.(*serialPort); ok && s.isPTY {
		l.wasPTY.Store(true)
	}
	l.port = p
	l.opens++
	return nil
}

// dropIfHungUp spares a request the failure of a connection that the device ended while it was idle.
func (l *link) dropIfHungUp() {
	if s, ok := l.port.(*socket); ok && s.hungUp() {
		l.lose()
	}
}

func (l *link) read(p []byte, deadline time.Time) (int, error) {
	n, err := l.port.Read(p, deadline)
	return n, l.check(err)
}

func (l *link) write(p []byte, deadline time.Time) error {
	return l.check(l.port.Write(p, deadline))
}

func (l *link) check(err error) error {
	if err == nil {
		return nil
	}
	l.lose()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("%w: %w", fieldbus.ErrNoAnswer, err)
	}
	return fmt.Errorf("%w: %w; check the cable, and the adapter or the device", errPortLost, err)
}

func (l *link) lose() {
	_ = l.close() // it can only repeat the cause
	l.losses++
}

func (l *link) close() error {
	p := l.port
	if p == nil {
		return nil
	}
	l.port = nil
	return p.Close()
}
