package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/unixsock"
)

// dialer connects to one address.
type dialer struct {
	address   string
	exclusive bool                 // no other process may use the address
	locks     map[string]io.Closer // by IP address and port; held through outages, until release
}

// dial looks the name up and connects, both by the deadline.
func (d *dialer) dial(deadline time.Time) (Port, error) {
	var lockErr error
	conn, err := (&net.Dialer{
		Deadline:      deadline,
		FallbackDelay: -1, // one address at a time
		// Between the lookup and the connection, so that every name of a device meets one lock,
		// and a device that takes one client does not drop its owner for us.
		Control: func(_, resolved string, _ syscall.RawConn) error {
			if lockErr == nil {
				lockErr = d.lock(resolved)
			}
			return lockErr
		},
	}).Dial("tcp", d.address)
	var failure net.Error
	switch {
	case err == nil:
		return newSocket(conn.(*net.TCPConn))
	case lockErr != nil:
		return nil, lockErr
	case errors.As(err, &failure) && failure.Timeout(), errors.Is(err, unix.EHOSTUNREACH):
		return nil, fmt.Errorf("%w: %w; check the device's power, cable and address", fieldbus.ErrNoAnswer, err)
	}
	return nil, fmt.Errorf("%w; check the address and port, and that the device or the simulator runs", err)
}

func (d *dialer) lock(resolved string) error {
	if !d.exclusive || d.locks[resolved] != nil {
		return nil
	}
	lock, err := unixsock.Lock(resolved)
	if err == nil {
		d.locks[resolved] = lock
	}
	return err
}

func (d *dialer) release() (err error) {
	for _, lock := range d.locks {
		err = errors.Join(err, lock.Close())
	}
	clear(d.locks)
	return err
}

// socket is a TCP connection that always ends in a reset, even if the process is killed.
// After a graceful close the kernel would go on offering an old write to the device for minutes.
type socket struct {
	conn *net.TCPConn
	raw  syscall.RawConn
}

func newSocket(conn *net.TCPConn) (Port, error) {
	raw, err := conn.SyscallConn()
	if err = cmp.Or(err, conn.SetLinger(0)); err != nil {
		conn.Close()
		return nil, err
	}
	return &socket{conn, raw}, nil
}

func (s *socket) Read(p []byte, deadline time.Time) (int, error) {
	if err := s.conn.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := s.conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) { // with which Go does not even look
		return s.take(p, 0)
	}
	return n, err
}

// take returns what has arrived, without waiting.
func (s *socket) take(p []byte, flags int) (n int, err error) {
	controlErr := s.raw.Control(func(fd uintptr) { n, _, err = unix.Recvfrom(int(fd), p, flags|unix.MSG_DONTWAIT) })
	switch err = cmp.Or(controlErr, err); {
	case errors.Is(err, unix.EAGAIN):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// hungUp reports whether the device is known to have ended the connection.
func (s *socket) hungUp() bool {
	_, err := s.take(make([]byte, 1), unix.MSG_PEEK)
	return err != nil
}

func (s *socket) Write(p []byte, deadline time.Time) error {
	if err := s.conn.SetWriteDeadline(deadline); err != nil {
		return err
	}
	_, err := s.conn.Write(p)
	return err
}

func (s *socket) Close() error { return s.conn.Close() }
