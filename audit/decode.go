package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

var errEncoding = errors.New("not the canonical encoding of a record")

func checkVersion(v int) error {
	if v != version {
		return fmt.Errorf("the record is in format %d, and this release reads format %d; if it is not damaged, use a newer flyball", v, version)
	}
	return nil
}

// UnmarshalBinary accepts exactly the encodings that MarshalBinary returns. Wall is in UTC, and empty lists are nil.
func (r *Record) UnmarshalBinary(data []byte) error {
	if len(data) < 2 || len(data) > MaxRecordSize {
		return errEncoding
	}
	if err := checkVersion(int(data[0])); err != nil {
		return err
	}
	d := decoder{b: data[2:]}
	got := Record{Seq: d.uint(), Wall: time.UnixMicro(d.int()).UTC(), Plant: d.duration(), Simulated: data[1]&simulatedBit != 0}
	switch data[1] &^ simulatedBit {
	case kindScan:
		got.Scan = d.scan()
	case kindSnapshot:
		got.Snapshot = d.snapshot()
	case kindEvent:
		got.Event = &Event{
			Kind: EventKind(d.text()), Text: d.text(),
			Subject: d.text(), Old: d.text(), New: d.text(), Who: d.text(), Reason: d.text(), Document: d.text(),
		}
	}
	// Encoding again finds every other flaw at once: bytes missing or left over, padded varints, values out of range.
	again, err := got.AppendBinary(make([]byte, 0, len(data)))
	if d.failed || err != nil || !bytes.Equal(again, data) {
		return errEncoding
	}
	*r = got
	return nil
}

// decoder returns zeros once it has failed.
type decoder struct {
	b      []byte
	failed bool
}

func (d *decoder) scan() *Scan {
	s := &Scan{
		Elapsed: int(d.int()), Faults: Faults(d.uint()),
		State: State(d.text()), Mode: Mode(d.text()), Intervention: d.text(), Cause: d.text(),
		Orders: list(d, func() Order {
			return Order{Kind: OrderKind(d.text()), Target: d.text(), Refusal: d.text(), Value: d.number()}
		}),
		Checked: list(d, d.quality),
		Inputs:  list(d, func() fieldbus.Sample { return fieldbus.Sample{Quality: d.quality()} }),
	}
	for i := range s.Inputs {
		s.Inputs[i].Raw, s.Inputs[i].Value = d.uint(), d.number()
	}
	s.Proposal, s.Output = list(d, d.number), list(d, d.number)
	s.Late, s.Read, s.Decide, s.Write = d.duration(), d.duration(), d.duration(), d.duration()
	return s
}

func (d *decoder) snapshot() *Snapshot {
	return &Snapshot{
		Controller: d.text(), Build: d.text(), Run: d.text(), Circuit: d.text(),
		Period: time.Duration(d.int()),
		Inputs: list(d, func() Input {
			return Input{Tag: d.text(), Unit: d.text(), Role: Role(d.text()), Of: d.text()}
		}),
		Movers:     list(d, d.text),
		PolicyHash: d.text(), Plant: d.text(), Site: d.text(), Policy: d.text(), State: d.text(),
	}
}

func list[T any](d *decoder, item func() T) []T {
	n := d.uint()
	if n > MaxListLength {
		d.fail()
	}
	if n == 0 || d.failed {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = item()
	}
	return items
}

func (d *decoder) fail() { d.b, d.failed = nil, true }

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.b)) {
		d.fail()
		return nil
	}
	taken := d.b[:n]
	d.b = d.b[n:]
	return taken
}

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.b)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.b = d.b[size:]
	return n
}

func (d *decoder) int() int64 {
	zigzag := d.uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *decoder) duration() time.Duration { return time.Duration(d.int()) * time.Microsecond }
func (d *decoder) text() string            { return string(d.take(d.uint())) }

func (d *decoder) quality() fieldbus.Quality {
	if b := d.take(1); b != nil {
		return fieldbus.Quality(b[0])
	}
	return 0
}

func (d *decoder) number() float64 {
	n := d.int()
	if scale := int(n & rawScale); scale != rawScale {
		return decimal(n>>scaleBits, scale)
	}
	if b := d.take(8); b != nil {
		return math.Float64frombits(binary.BigEndian.Uint64(b))
	}
	return 0
}
