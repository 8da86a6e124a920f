package modbusd

import (
	"errors"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// linkedPTY is our end of a pseudo-terminal whose link lasts as long as it does.
type linkedPTY struct {
	stream
	tty  *os.File // the clients' end, held open so that ours does not fail between clients
	link *link
}

func listenPTY(line modbus.Line) (front, error) {
	// Before the pty is made, since that could bring a dangling link back to life.
	link, err := claimLink(line.Path)
	if err != nil {
		return nil, err
	}
	l := &serialLine{open: func() (modbus.Port, error) { return openPTY(link) }, release: link.release, pace: line}
	if err := l.plug(); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func openPTY(link *link) (modbus.Port, error) {
	wire, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	p := &linkedPTY{stream{wire}, tty, link}
	_, err = term.MakeRaw(int(tty.Fd()))
	// The pty package leaves its files blocking, and then they ignore deadlines.
	if err = errors.Join(err, unix.SetNonblock(int(wire.Fd()), true)); err == nil {
		err = link.point(tty.Name())
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *linkedPTY) Read(buf []byte, deadline time.Time) (int, error) {
	n, err := p.stream.Read(buf, deadline)
	switch {
	case err != nil:
		return 0, err
	case n == 0: // A real port forgets an exclusive open when its client is killed, but a pty does not.
		return 0, unix.IoctlSetInt(int(p.tty.Fd()), unix.TIOCNXCL, 0)
	}
	// Replies that nobody has read would otherwise fill the pty and block the next.
	return n, unix.IoctlSetInt(int(p.tty.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}

func (p *linkedPTY) Close() error {
	return errors.Join(p.link.remove(), p.stream.Close(), p.tty.Close())
}
