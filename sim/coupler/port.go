package coupler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	mb "github.com/goburrow/modbus"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// After this much silence a broken frame is forgotten, and the watchdog and the context are looked at.
	idleTime = 20 * time.Millisecond

	fifoSize     = 8 // bytes that reach the client at a time, as from a UART
	minFrameSize = 4
	maxFrameSize = 256
	broadcast    = 0
)

// Port is a coupler's serial port. Clients may come and go.
type Port struct {
	coupler *Coupler
	link    *link
	wire    *os.File // our end of the pty
	tty     *os.File // the clients' end, held open so that ours does not fail between clients

	closed    atomic.Bool
	closeOnce sync.Once
}

// ListenPTY makes a pseudo-terminal and a symbolic link to it, with a lock file
// beside that. It replaces a link that dangles or was left by a dead
// simulator, and nothing else.
func (c *Coupler) ListenPTY(link string) (*Port, error) {
	p, err := c.listen(link)
	if err != nil {
		return nil, fmt.Errorf("cannot serve a coupler at %s: %w", link, err)
	}
	return p, nil
}

func (c *Coupler) listen(path string) (*Port, error) {
	// Before the pty is made, since that could bring a dangling link back to life.
	l, err := claimLink(path)
	if err != nil {
		return nil, err
	}
	p := &Port{coupler: c, link: l}
	if p.wire, p.tty, err = pty.Open(); err != nil {
		return nil, errors.Join(err, l.release())
	}
	_, err = term.MakeRaw(int(p.tty.Fd()))
	// The pty package leaves its files blocking, and then they ignore deadlines.
	if err = errors.Join(err, unix.SetNonblock(int(p.wire.Fd()), true)); err == nil {
		err = l.point(p.tty.Name())
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close removes the link and ends Serve. It may be called more than once.
func (p *Port) Close() (err error) {
	p.closeOnce.Do(func() {
		p.closed.Store(true)
		err = errors.Join(p.link.release(), p.wire.Close(), p.tty.Close())
	})
	return err
}

// Serve answers requests and runs the watchdog. It returns nil when ctx is done or the port is closed.
func (p *Port) Serve(ctx context.Context) error {
	var heard []byte
	for ctx.Err() == nil {
		var err error
		if heard, err = p.step(heard); err != nil {
			if p.closed.Load() {
				break
			}
			return fmt.Errorf("coupler at %s: %w", p.link.path, err)
		}
	}
	return nil
}

// step waits for more bytes, answers the requests that they complete, and returns the rest.
func (p *Port) step(heard []byte) ([]byte, error) {
	p.coupler.advance(time.Now())
	if err := p.wire.SetReadDeadline(time.Now().Add(idleTime)); err != nil {
		return nil, err
	}
	var buf [maxFrameSize]byte
	n, err := p.wire.Read(buf[:])
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// A real port forgets an exclusive open when its client is killed, but a pty does not.
		return nil, p.control(unix.TIOCNXCL, 0)
	}
	if err != nil {
		return nil, err
	}
	heard = append(heard, buf[:n]...)
	packager := mb.NewRTUClientHandler("")
	packager.SlaveId = p.coupler.cfg.Unit
	for len(heard) >= minFrameSize {
		size := requestSize(heard)
		if size > len(heard) {
			break
		}
		pdu, err := packager.Decode(heard[:size])
		if err != nil {
			return nil, nil //nolint:nilerr // A device meets a bad checksum with silence.
		}
		switch now := time.Now(); heard[0] {
		case broadcast:
			p.coupler.answer(pdu, now)
		case packager.SlaveId:
			reply, err := packager.Encode(p.coupler.answer(pdu, now))
			if err == nil {
				err = p.transmit(reply, now.Add(p.coupler.cfg.Line.WireTime(size)))
			}
			if err != nil {
				return nil, err
			}
		}
		heard = heard[size:]
	}
	return heard, nil
}

// requestSize returns the size of the request that starts the bytes, or at least enough to tell.
// A pty keeps no gaps between frames, so only an unknown function is taken to end where the bytes do.
func requestSize(heard []byte) int {
	switch function := heard[1]; {
	case maxCount[function] == 0:
		return len(heard)
	case function <= mb.FuncCodeWriteSingleRegister || len(heard) < 7:
		return 8
	}
	return 9 + int(heard[6])
}

// transmit hands over each piece of a reply when a real line would, given when the request would have ended.
func (p *Port) transmit(reply []byte, requestEnd time.Time) error {
	// Replies that nobody has read would otherwise fill the pty and block this one.
	if err := p.control(unix.TCFLSH, unix.TCIFLUSH); err != nil {
		return err
	}
	line, sent := p.coupler.cfg.Line, 0
	for piece := range slices.Chunk(reply, fifoSize) {
		sent += len(piece)
		sleepUntil(requestEnd.Add(line.FrameGap() + line.WireTime(sent)))
		if _, err := p.wire.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// control applies an ioctl to the clients' end.
func (p *Port) control(request uint, value int) error {
	conn, err := p.tty.SyscallConn()
	if err != nil {
		return err
	}
	var ioctlErr error
	err = conn.Control(func(fd uintptr) { ioctlErr = unix.IoctlSetInt(int(fd), request, value) })
	return errors.Join(err, ioctlErr)
}

// sleepUntil sleeps in the kernel, because time.Sleep can run a millisecond over: ten bytes at 115200 baud.
func sleepUntil(t time.Time) {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		span := unix.NsecToTimespec(int64(left))
		_ = unix.Nanosleep(&span, nil) // a signal cuts it short, and the loop makes up for that
	}
}
