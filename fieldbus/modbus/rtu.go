package modbus

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

// errPortLost marks an I/O error. The port is closed, and the next request opens the path again.
var errPortLost = errors.New("the port failed, and will be reopened")

// rtu is the master of a serial line. Its owner sends one request at a time.
// It never retries and tries to open the port once a request, so the owner sets the pace.
type rtu struct {
	line Line
	echo bool
	open func(Line) (port, error)

	port   port      // nil while closed
	freeAt time.Time // when the next frame may start
	buf    [maxFrameSize]byte
}

// exchange sends a request and returns the first intact frame that fits it.
// Only a unit can tell that frame from the late answer to an earlier request.
func (r *rtu) exchange(request []byte, timeout time.Duration) ([]byte, error) {
	deadline := time.Now().Add(timeout)
	if err := r.send(request, deadline); err != nil {
		return nil, err
	}
	var heard []byte
	echoDue := r.echo
	for late := false; !late; {
		// One read starts after the deadline, so that a reply is not lost because this process was held up.
		late = !time.Now().Before(deadline)
		arrived, err := r.read(deadline)
		if err != nil {
			return nil, err
		}
		heard = append(heard[max(0, len(heard)-2*maxFrameSize):], arrived...)
		if echoDue {
			_, rest, found := bytes.Cut(heard, request)
			if !found {
				continue
			}
			heard, echoDue = rest, false
		}
		reply, err := findReply(request, heard)
		if reply != nil {
			r.freeAt = time.Now().Add(r.line.FrameGap())
		}
		if reply != nil || err != nil {
			return reply, err
		}
	}
	switch {
	case len(heard) == 0:
		return nil, fmt.Errorf("no reply within %v; check the device's power, wiring, unit, baud rate and parity", timeout)
	case echoDue:
		return nil, errors.New("the adapter did not echo the request; if it never does, set echo = false")
	}
	return nil, fmt.Errorf("no reply within %v, only other bytes (% .16x); check the wiring, baud rate, parity and timeout, and that the line has one master", timeout, heard)
}

// send waits for a frame gap of silence, discarding what it hears, and writes the request.
func (r *rtu) send(request []byte, deadline time.Time) error {
	if r.port == nil {
		p, err := r.open(r.line)
		if err != nil {
			return err
		}
		r.port, r.freeAt = p, time.Now().Add(r.line.FrameGap())
	}
	for {
		stale, err := r.read(r.freeAt)
		if err != nil {
			return err
		}
		if len(stale) == 0 {
			break
		}
		if time.Now().After(deadline) {
			return errors.New("the line never falls silent; check its bias resistors, and that it has one master")
		}
	}
	if err := r.port.write(request, deadline); err != nil {
		return r.lose(err)
	}
	// Unless a reply is seen to end sooner, its time on the wire is kept free.
	r.freeAt = time.Now().Add(r.line.exchangeTime(len(request), replySize(request)))
	return nil
}

// read returns bytes that are valid until the next read, and none at the deadline.
func (r *rtu) read(deadline time.Time) ([]byte, error) {
	n, err := r.port.read(r.buf[:], deadline)
	if err != nil {
		return nil, r.lose(err)
	}
	if free := time.Now().Add(r.line.FrameGap()); n > 0 && free.After(r.freeAt) {
		r.freeAt = free
	}
	return r.buf[:n], nil
}

func (r *rtu) lose(cause error) error {
	_ = r.close() // it can only repeat the cause
	return fmt.Errorf("%w: %w; check the adapter and its cable", errPortLost, cause)
}

func (r *rtu) close() error {
	p := r.port
	if p == nil {
		return nil
	}
	r.port = nil
	return p.close()
}
