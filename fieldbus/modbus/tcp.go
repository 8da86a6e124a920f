package modbus

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// A Modbus TCP frame is a header (transaction, protocol and length), and then an RTU frame without its checksum.
const (
	headerSize   = 6
	checksumSize = 2
)

// tcp is the transport of Modbus TCP.
type tcp struct {
	link *link

	opens int    // of the link, when last seen
	heard []byte // on this connection, and not yet used
	buf   [headerSize + maxFrameSize]byte
}

func (t *tcp) send(request []byte, deadline time.Time) error {
	if t.opens != t.link.opens {
		t.opens = t.link.opens
		t.heard = nil
	}
	return t.link.write(request, deadline)
}

// exchange returns the frame that has the request's transaction and unit, valid until the next exchange.
func (t *tcp) exchange(request []byte, deadline time.Time) ([]byte, error) {
	if err := t.send(request, deadline); err != nil {
		return nil, err
	}
	silent := true
	for late := false; !late; {
		late = !time.Now().Before(deadline)
		n, err := t.link.read(t.buf[:], deadline)
		if err != nil {
			return nil, err
		}
		silent = silent && n == 0
		reply, rest, err := findTransaction(request, append(t.heard, t.buf[:n]...))
		t.heard = rest
		if reply != nil || err != nil {
			return reply, err
		}
	}
	if silent {
		return nil, fmt.Errorf("%w in time; check the device's power, cable and unit", fieldbus.ErrNoAnswer)
	}
	return nil, fmt.Errorf("%w in time, only part of one or another request's; check the unit and the timeout",
		fieldbus.ErrNoAnswer)
}

// findTransaction looks for the answer to a request in a stream, passing over whole frames that answer others.
// No reply and no error mean that more bytes are needed. After an error the stream is of no more use.
func findTransaction(request, heard []byte) (reply, rest []byte, err error) {
	for len(heard) >= headerSize {
		protocol := binary.BigEndian.Uint16(heard[2:])
		length := int(binary.BigEndian.Uint16(heard[4:]))
		if protocol != 0 || length < shortFrameSize-checksumSize || length > maxFrameSize-checksumSize {
			return nil, nil, fmt.Errorf("the reply (% .16x) is not Modbus TCP; "+
				"check the port, and use rtu+tcp:// for a serial device server", heard)
		}
		if len(heard) < headerSize+length {
			break
		}
		reply = heard[:headerSize+length]
		heard = heard[headerSize+length:]
		asked := request[headerSize:]
		body := reply[headerSize:]
		if !bytes.HasPrefix(reply, request[:2]) || body[0] != asked[0] {
			continue
		}
		if !answers(asked, body) || frameSize(body) != length+checksumSize {
			return nil, nil, fmt.Errorf("the reply (% .16x) does not fit the request; "+
				"if this is a gateway, give it longer to wait for the device", body)
		}
		return reply, heard, nil
	}
	return nil, heard, nil
}
