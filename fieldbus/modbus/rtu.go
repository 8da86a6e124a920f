package modbus

import (
	"bytes"
	"fmt"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// rtu is the transport of RTU frames, on a serial line or through a device server.
type rtu struct {
	link *link
	line Line // zero through a device server, which keeps the line's timing itself
	echo bool

	opens  int       // of the link, when last seen
	freeAt time.Time // when the next frame may start
	buf    [maxFrameSize]byte
}

// exchange returns the first intact frame that fits the request.
// Only a unit can tell that frame from the late answer to an earlier request.
func (r *rtu) exchange(request []byte, deadline time.Time) ([]byte, error) {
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
			heard = rest
			echoDue = false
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
		return nil, fmt.Errorf("%w in time; check the device's power, wiring, unit, baud rate and parity",
			fieldbus.ErrNoAnswer)
	case echoDue:
		return nil, fmt.Errorf("%w: %w", fieldbus.ErrNoAnswer, errNoEcho)
	}
	return nil, fmt.Errorf("%w in time, only other bytes (% .16x); "+
		"check the wiring, baud rate, parity and timeout, and that the line has one master",
		fieldbus.ErrNoAnswer, heard)
}

// send waits for a frame gap of silence, discarding what it hears, and writes the request.
func (r *rtu) send(request []byte, deadline time.Time) error {
	if r.opens != r.link.opens {
		r.opens = r.link.opens
		r.freeAt = time.Now().Add(r.line.FrameGap())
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
			return fmt.Errorf("%w: the line never falls silent; check its bias resistors, and that it has one master",
				fieldbus.ErrNoAnswer)
		}
	}
	if err := r.link.write(request, deadline); err != nil {
		return err
	}
	// Unless a reply is seen to end sooner, its time on the wire is kept free.
	r.freeAt = time.Now().Add(r.line.exchangeTime(len(request), replySize(request)))
	return nil
}

// read returns bytes that are valid until the next read, and none at the deadline.
func (r *rtu) read(deadline time.Time) ([]byte, error) {
	n, err := r.link.read(r.buf[:], deadline)
	if err != nil {
		return nil, err
	}
	free := time.Now().Add(r.line.FrameGap())
	if n > 0 && free.After(r.freeAt) {
		r.freeAt = free
	}
	return r.buf[:n], nil
}
