package modbusd

import (
	"context"
	"slices"
	"time"

	mb "github.com/goburrow/modbus"
	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/sim/fault"
)

const (
	broadcast = 0 // in RTU
	fifoSize  = 8 // bytes that reach the client at a time, as from a UART

	lateBy    = 600 * time.Millisecond
	splitBy   = 16 * time.Millisecond // the latency timer of common USB adapters
	foreignBy = 5 * time.Millisecond

	writeTimeout = time.Second
)

// session is the conversation on one port or connection.
type session struct {
	*Server
	port    modbus.Port
	framing framing
	pace    modbus.Line // zero where bytes need no holding back

	heard   []byte
	heardAt time.Time
	outbox  []parcel // by when they are due
}

// parcel is a reply that waits for its time.
type parcel struct {
	from  *station
	due   time.Time
	bytes []byte
}

func (s *Server) newSession(port modbus.Port, pace modbus.Line) *session {
	c := &session{Server: s, port: port, framing: rtuFraming{}, pace: pace}
	if s.unpaced {
		c.pace = modbus.Line{}
	}
	if s.endpoint.Kind == modbus.TCP {
		c.framing = tcpFraming{}
	}
	return c
}

// converse serves a port until it fails, ctx is done, or a fault takes the port away.
func (s *Server) converse(ctx context.Context, port modbus.Port, pace modbus.Line) error {
	c := s.newSession(port, pace)
	// Unless it is a gateway, what speaks Modbus TCP is the device itself, and it forgets its connections when it
	// restarts.
	restarts := func() int32 { return 0 }
	if s.endpoint.Kind == modbus.TCP && len(s.stations) == 1 {
		restarts = s.stations[0].boots.Load
	}
	buf := make([]byte, headerSize+maxFrameSize)
	for before := restarts(); ; {
		deadline := time.Now().Add(tick)
		if len(c.outbox) > 0 && c.outbox[0].due.Before(deadline) {
			deadline = c.outbox[0].due
		}
		n, err := port.Read(buf, deadline)
		if ctx.Err() != nil || s.suffers(fault.Replug) || restarts() != before {
			return nil //nolint:nilerr // The port is done with, whatever its state.
		}
		if err == nil {
			err = c.hear(buf[:n], time.Now())
		}
		if err != nil {
			return err
		}
	}
}

// hear answers the requests that the bytes complete, and sends what is due.
func (c *session) hear(arrived []byte, now time.Time) error {
	isRTU := c.endpoint.Kind != modbus.TCP
	if len(arrived) > 0 {
		c.heard, c.heardAt = append(c.heard, arrived...), now
	} else if isRTU && now.Sub(c.heardAt) >= tick+c.endpoint.Line.WireTime(2*fifoSize) {
		c.heard = nil // a broken frame
	}
	if isRTU && len(arrived) > 0 && (c.echo || c.suffers(fault.Echo)) {
		if err := c.write(arrived); err != nil {
			return err
		}
	}
	for {
		f, rest, err := c.framing.next(c.heard)
		c.heard = rest
		if err != nil {
			return err
		}
		if f == nil {
			return c.sendDue()
		}
		c.dispatch(f, now)
	}
}

func (c *session) dispatch(f *frame, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	isTCP := c.endpoint.Kind == modbus.TCP
	for _, st := range c.stations {
		switch {
		case f.unit == st.id:
			reply := st.answer(f.pdu, now)
			if reply != nil {
				c.post(st, c.framing.wrap(f, reply), now, len(f.bytes))
			}
			return
		case f.unit == broadcast && !isTCP:
			st.answer(f.pdu, now)
		}
	}
	if isTCP {
		c.post(nil, c.framing.wrap(f, noSuchUnit.reply(f.pdu)), now, len(f.bytes))
	}
}

// post queues a reply. A late unit holds up its own later replies, and no other unit's.
func (c *session) post(from *station, bytes []byte, asked time.Time, requestSize int) {
	due := asked.Add(c.pace.WireTime(requestSize) + c.pace.FrameGap())
	if from != nil && from.suffers(fault.Late) {
		due = due.Add(lateBy)
	}
	for _, earlier := range c.outbox {
		if earlier.from == from && earlier.due.After(due) {
			due = earlier.due
		}
	}
	c.outbox = append(c.outbox, parcel{from, due, bytes})
	slices.SortStableFunc(c.outbox, func(a, b parcel) int { return a.due.Compare(b.due) })
}

// sendDue also takes what is nearly due, since transmit keeps better time than a read's deadline.
func (c *session) sendDue() error {
	for len(c.outbox) > 0 && time.Until(c.outbox[0].due) < tick {
		p := c.outbox[0]
		c.outbox = slices.Delete(c.outbox, 0, 1)
		if err := c.send(p); err != nil {
			return err
		}
	}
	return nil
}

// send applies the faults of RTU frames.
func (c *session) send(p parcel) error {
	if c.endpoint.Kind == modbus.TCP {
		return c.transmit(p.bytes, p.due)
	}
	if p.from.suffers(fault.Foreign) {
		// The shape of the reply with other data, so that a client that took it would show a wrong value.
		data := slices.Clone(p.bytes[2 : len(p.bytes)-2])
		for i := 1; i < len(data); i++ {
			data[i] = ^data[i] & 0x78
		}
		stray := c.framing.wrap(&frame{unit: c.stranger()}, &mb.ProtocolDataUnit{FunctionCode: p.bytes[1], Data: data})
		if err := c.transmit(stray, p.due); err != nil {
			return err
		}
		p.due = time.Now().Add(foreignBy)
	}
	if p.from.suffers(fault.CRC) {
		p.bytes[len(p.bytes)-1] ^= 0xFF
	}
	if p.from.suffers(fault.Split) {
		if err := c.transmit(p.bytes[:3], p.due); err != nil {
			return err
		}
		p.bytes, p.due = p.bytes[3:], time.Now().Add(splitBy)
	}
	return c.transmit(p.bytes, p.due)
}

// stranger returns a unit that is not one of ours.
func (s *Server) stranger() byte {
	id := byte(1)
	for slices.ContainsFunc(s.stations, func(st *station) bool { return st.id == id }) {
		id++
	}
	return id
}

// transmit hands over each piece of a frame when a real line would, given when the frame starts.
func (c *session) transmit(bytes []byte, start time.Time) error {
	size, sent := len(bytes), 0
	if c.pace.Baud > 0 {
		size = fifoSize
	}
	for piece := range slices.Chunk(bytes, size) {
		sent += len(piece)
		sleepUntil(start.Add(c.pace.WireTime(sent)))
		if err := c.write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (c *session) write(bytes []byte) error { return c.port.Write(bytes, time.Now().Add(writeTimeout)) }

// sleepUntil sleeps in the kernel, because time.Sleep can run a millisecond over: ten bytes at 115200 baud.
func sleepUntil(t time.Time) {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		span := unix.NsecToTimespec(int64(left))
		_ = unix.Nanosleep(&span, nil) // a signal cuts it short, and the loop makes up for that
	}
}
