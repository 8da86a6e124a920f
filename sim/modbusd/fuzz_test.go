package modbusd

import (
	"bytes"
	"slices"
	"testing"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// seeds holds a unit, function and data for each function of each profile.
var seeds = []string{
	"01 01 0200 0004", "01 02 0000 0004", "01 03 2030 0041", "01 04 0000 0009", "01 05 0002 FF00", "01 06 1003 0001",
	"01 0F 0001 0003 01 07", "01 10 0000 0003 06 1111 2222 0005", "01 2B 0E 01 00", "00 06 0000 4000",
	"02 01 0009 0001", "02 03 0005 0001", "02 04 000A 0004", "02 05 0009 FF00", "02 10 0007 0001 02 0258", "02 0F 0009 0001 01 01",
}

// fuzzSession feeds a session a stream in pieces, and then the same bytes framed as one request,
// since few mutations would find a checksum. Each reply must be a whole frame to the library's client.
func fuzzSession(f *testing.F, kind modbus.Kind, codec framing, library mb.Packager) {
	head := make([]byte, 4)
	wrap := func(body []byte) []byte {
		return codec.wrap(&frame{bytes: head, unit: body[0]}, &mb.ProtocolDataUnit{FunctionCode: body[1], Data: body[2:]})
	}
	for _, seed := range seeds {
		body := unhex(f, seed)
		f.Add(uint8(255), body)
		f.Add(uint8(2), slices.Concat(wrap(body), wrap(body)))
	}
	f.Fuzz(func(t *testing.T, pieceSize uint8, stream []byte) {
		c, port := offline(kind, newPlant(), newPlant())
		for piece := range slices.Chunk(stream, 1+int(pieceSize)) {
			if c.hear(piece, time.Now()) != nil {
				break
			}
			if len(c.heard) > headerSize+maxFrameSize {
				t.Fatalf("it keeps %d bytes", len(c.heard))
			}
		}
		if len(stream) >= 2 && len(stream) <= maxFrameSize-2 {
			c.heard = nil
			must(t, c.hear(wrap(stream), time.Now()))
		}
		for _, piece := range port.pieces {
			reply := unhex(t, piece)
			if pdu, err := library.Decode(reply); err != nil || len(pdu.Data) == 0 {
				t.Fatalf("it replies % x (%v)", reply, err)
			}
		}
	})
}

func FuzzRTURequest(f *testing.F) {
	fuzzSession(f, modbus.RTUOverTCP, rtuFraming{}, mb.NewRTUClientHandler(""))
}

func FuzzTCPRequest(f *testing.F) {
	fuzzSession(f, modbus.TCP, tcpFraming{}, mb.NewTCPClientHandler(""))
}

func TestRequestIsFoundAfterAnotherUnitsReply(t *testing.T) {
	request := unhex(t, "01 03 0001 0001 D5CA")
	for _, before := range []string{"00", "03 03 02 7878 E3A6", "11 10 0001 0002 1298"} {
		f, rest, _ := (rtuFraming{}).next(append(unhex(t, before), request...))
		if f == nil || !bytes.Equal(f.bytes, request) || len(rest) > 0 {
			t.Errorf("after %s it finds %v", before, f)
		}
	}
}
