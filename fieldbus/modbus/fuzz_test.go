package modbus

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/flyball-control/flyball/fieldbus"
)

// fuzzRequests has a request of each function, without its checksum, and the reply that grants it.
var fuzzRequests = [][2]string{
	{"01 01 0003 000A", "01 01 02 CD01"},
	{"01 02 0000 0001", "01 02 01 00"},
	{"01 03 0007 0001", "01 03 02 002A"},
	{"01 04 0000 0002", "01 04 04 7FF8 0003"},
	{"01 05 0003 FF00", "01 05 0003 FF00"},
	{"01 06 1003 0001", "01 06 1003 0001"},
	{"01 0F 0000 0003 01 05", "01 0F 0000 0003"},
	{"01 10 0000 0001 02 4000", "01 10 0000 0001"},
}

// wantFit checks a reply's unit, function and size against those of the known good one.
func wantFit(t *testing.T, body, good []byte) {
	granted := len(body) == len(good) && bytes.Equal(body[:2], good[:2]) && (good[1] > 4 || body[2] == good[2])
	if !granted && (len(body) != 3 || body[0] != good[0] || body[1] != good[1]|0x80) {
		t.Fatalf("took % x for the like of % x", body, good)
	}
}

func FuzzRTUReply(f *testing.F) {
	for i, pair := range fuzzRequests {
		good := frame(pair[1])
		for _, before := range [][]byte{nil, {0}, frame(pair[0]), frame("02 03 02 0063"), frame("01 83 02"), good[:4]} {
			f.Add(uint8(i), slices.Concat(before, good))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, heard []byte) {
		pair := fuzzRequests[int(which)%len(fuzzRequests)]
		// Sealed too, since few mutations would find a checksum.
		for _, heard := range [][]byte{heard, sealed(heard)} {
			reply, err := findReply(frame(pair[0]), heard)
			if reply == nil {
				continue
			}
			body := reply[:len(reply)-2]
			wantFit(t, body, unhex(pair[1]))
			if err != nil || !bytes.Contains(heard, sealed(body)) || !bytes.Equal(reply, sealed(body)) {
				t.Fatalf("took % x (%v)", reply, err)
			}
		}
	})
}

func FuzzTCPReply(f *testing.F) {
	head := unhex("1234 0000")
	for i, pair := range fuzzRequests {
		good := transaction(head, unhex(pair[1]))
		another := transaction(unhex("1233 0000"), unhex(pair[1]))
		exception := transaction(head, unhex("01 83 02"))
		for _, before := range [][]byte{nil, good[:7], another, exception} {
			f.Add(uint8(i), slices.Concat(before, good))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, heard []byte) {
		pair := fuzzRequests[int(which)%len(fuzzRequests)]
		reply, rest, err := findTransaction(transaction(head, unhex(pair[0])), heard)
		if reply != nil {
			wantFit(t, reply[6:], unhex(pair[1]))
			if err != nil || !bytes.Equal(reply, transaction(head, reply[6:])) {
				t.Fatalf("took % x (%v)", reply, err)
			}
		} else if len(rest) >= headerSize+maxFrameSize {
			t.Fatalf("kept %d bytes", len(rest))
		}
		if !bytes.HasSuffix(heard, slices.Concat(reply, rest)) {
			t.Fatalf("took % x and kept % x", reply, rest)
		}
	})
}

// FuzzRead runs the whole path, from bytes that arrive in pieces to a sample.
func FuzzRead(f *testing.F) {
	good := frame("01 03 02 002A")
	f.Add(uint8(0), uint8(3), good)
	f.Add(uint8(1), uint8(0), slices.Concat(frame(ask), good))
	f.Add(uint8(2), uint8(5), unhex("0001 0000 0005 01 03 02 002A"))
	f.Fuzz(func(t *testing.T, mode, pieceSize uint8, heard []byte) {
		synctest.Test(t, func(t *testing.T) {
			cfg := genericConfig([]Endpoint{serialEnd, serverEnd, tcpEnd}[mode%3], word(7))
			cfg.Echo = mode%3 == 1
			d, line := inStep(t, cfg)
			line.device = func([]byte) (back []burst) {
				for piece := range slices.Chunk(heard, 1+int(pieceSize)) {
					back = append(back, burst{ms, piece})
				}
				return back
			}
			sample := make([]fieldbus.Sample, 1)
			err := d.Read(sample)
			body := append(unhex("01 03 02"), pack(uint16(sample[0].Value))...)
			source := sealed(body)
			if cfg.Endpoint.Kind == TCP {
				source = transaction(unhex("0001 0000"), body)
			}
			isGood := sample[0].Quality == fieldbus.Good
			if isGood != (err == nil) || isGood && !bytes.Contains(heard, source) {
				t.Fatalf("read %v (%v)", sample, err)
			}
		})
	})
}
