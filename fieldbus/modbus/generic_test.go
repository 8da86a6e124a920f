package modbus

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// inStep returns a device that needs no fence before its first request.
func inStep(t *testing.T, cfg Config, turns ...turn) (fieldbus.Device, *wire) {
	devices, line := wireUp(t, script(t, turns...), cfg)
	devices[0].(*generic).unit.ledger.owed = nil
	return devices[0], line
}

func TestRegisters10And12And13AreReadWithout11(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := inStep(t, genericConfig(serialEnd, word(13), word(10), word(12)),
			answered("01 03 000A 0001", "01 03 02 0001"), answered("01 03 000C 0002", "01 03 04 0002 0003"))
		wantRead(t, d, "", 3, 1, 2)
	})
}

func TestRefusalCostsItsOwnTagsAndATimeoutTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := answered("01 03 0000 0001", "01 03 02 0001")
		d, _ := inStep(t, genericConfig(serialEnd, word(0), word(2), word(4)),
			first, answered("01 03 0002 0001", "01 83 02"), answered("01 03 0004 0001", "01 03 02 0003"),
			first, turn{request: "01 03 0002 0001"})
		wantRead(t, d, "unit 1 on tty: read r2 (holding-register 2): modbus: exception '2'", 1, -1, 3)
		wantRead(t, d, "no reply", 1, -1, -1)
	})
}

func TestAllFourOrdersForReadsAndWrites(t *testing.T) {
	for kind, c := range map[fieldbus.Type]struct {
		number float64
		orders [4]string
	}{
		fieldbus.Int16:   {-2, [4]string{"FFFE", "FEFF", "FFFE", "FEFF"}},
		fieldbus.Uint32:  {0xA1B2C3D4, [4]string{"A1B2C3D4", "B2A1D4C3", "C3D4A1B2", "D4C3B2A1"}},
		fieldbus.Float32: {123456, [4]string{"47F12000", "F1470020", "200047F1", "0020F147"}},
		fieldbus.Float64: {
			math.Pi, [4]string{"400921FB54442D18", "0940FB214454182D", "2D18544421FB4009", "182D4454FB210940"},
		},
	} {
		for i, order := range fieldbus.Orders {
			tag, want := holding(0, kind), unhex("EEEE"+c.orders[i]+"EEEE")
			tag.Order = order
			got := bytes.Repeat([]byte{0xEE}, len(want))
			Encode(tag, got, 1, c.number)
			_, number := Decode(tag, want, 1)
			if number != c.number || !bytes.Equal(got, want) {
				t.Errorf("%s %s is read as %v and written as %X", kind, order, number, got)
			}
		}
	}
}

func TestOutputsRoundAndSaturate(t *testing.T) {
	numbers := []float64{1.5, -1e300, math.Inf(1)}
	for kind, want := range map[fieldbus.Type][]uint64{
		fieldbus.Int16:   {2, 0x8000, 0x7FFF},
		fieldbus.Uint16:  {2, 0, 0xFFFF},
		fieldbus.Int32:   {2, 1 << 31, 1<<31 - 1},
		fieldbus.Uint32:  {2, 0, 1<<32 - 1},
		fieldbus.Int64:   {2, 1 << 63, 1<<63 - 1},
		fieldbus.Uint64:  {2, 0, 1<<64 - 1},
		fieldbus.Float32: {0x3FC00000, 0xFF7FFFFF, 0x7F7FFFFF},
	} {
		for i, number := range numbers {
			data := make([]byte, 8)
			Encode(holding(0, kind), data, 0, number)
			raw, _ := Decode(holding(0, kind), data, 0)
			if raw != want[i] {
				t.Errorf("%v as %s is %#x, want %#x", number, kind, raw, want[i])
			}
		}
	}
}

func TestNaNAMarkerOrAValueOutOfRangeIsBadQuality(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		marked, ranged, loop := holding(2, fieldbus.Int16), word(3), word(4)
		marked.NoData, ranged.High = []float64{-32768}, 100
		loop.High, loop.RawLow, loop.RawHigh, loop.NE43 = 300, 4000, 20000, true
		d, _ := inStep(t, genericConfig(serialEnd, holding(0, fieldbus.Float32), marked, ranged, loop),
			answered("01 03 0000 0005", "01 03 0A 7FC0 0000 8000 0065 0DAC"))
		got := make([]fieldbus.Sample, 4)
		must(t, d.Read(got))
		want := []fieldbus.Sample{
			{Raw: 0x7FC00000, Quality: fieldbus.NoData}, {Raw: 0x8000, Quality: fieldbus.NoData},
			{Raw: 101, Quality: fieldbus.OverRange}, {Raw: 3500, Quality: fieldbus.BrokenWire},
		}
		if !slices.Equal(got, want) {
			t.Errorf("read %v, want %v", got, want)
		}
	})
}

// driveConfig has a speed of 4 to 20 mA, two bits of a control word, and a coil.
func driveConfig() Config {
	speed := output(word(0))
	speed.High, speed.RawLow, speed.RawHigh = 1, 4000, 20000
	return genericConfig(serialEnd, output(coil(3)), speed, output(registerBit(1, 0)), output(registerBit(1, 10)))
}

var (
	safeRegisters = answered("01 10 0000 0002 04 0FA0 0000", "01 10 0000 0002")
	safeCoil      = answered("01 0F 0003 0001 01 00", "01 0F 0003 0001")
)

func TestBytesOfWrites(t *testing.T) {
	single, set := driveConfig(), func(request string) turn { return answered(request, request) }
	single.SingleWrites, single.Pause = true, 30*ms
	synctest.Test(t, func(t *testing.T) {
		d, _ := inStep(t, driveConfig(),
			answered("01 10 0000 0002 04 2EE0 0401", "01 90 06"), answered("01 0F 0003 0001 01 01", "01 0F 0003 0001"),
			safeRegisters, safeCoil)
		wantError(t, d.Write([]float64{1, 0.5, 1, 1}), "refused 1 of 2 requests")
		must(t, d.WriteSafe())

		d, line := inStep(t, single, answered("01 01 0003 0001", "01 01 01 00"),
			set("01 06 0000 4E20"), set("01 06 0001 0400"), set("01 05 0003 FF00"))
		must(t, d.Write([]float64{1, 7, 0, 1}))
		idle := line.sentAt[2].Sub(line.sentAt[1]) - 3*ms
		if idle != single.Pause {
			t.Errorf("paused for %v", idle)
		}
	})
}

func TestSafeValuesAllGoOutToADeviceThatIsNotHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registers := turn{request: safeRegisters.request}
		d, _ := inStep(t, driveConfig(), registers, registers, turn{request: safeCoil.request})
		start := time.Now()
		wantIs(t, d.WriteSafe(), fieldbus.ErrNoAnswer)
		took := time.Since(start)
		if took > timeout+timeout/4 {
			t.Errorf("it took %v", took)
		}
	})
}

func TestEchoThatStartsLaterIsNotTakenForASingleWritesAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := genericConfig(serialEnd, output(word(0)))
		cfg.SingleWrites = true
		d, line := inStep(t, cfg,
			answered("01 03 0000 0001", "01 03 02 0000"), answered("01 06 0000 0001", "01 06 0000 0001"))
		must(t, d.Write([]float64{1}))
		line.device = func(request []byte) []burst { return []burst{{0, request}} }
		wantIs(t, d.Write([]float64{1}), errEcho)
	})
}

func TestGenericDeviceWithoutOutputsIsSentNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := inStep(t, genericConfig(serialEnd, word(0)))
		must(t, errors.Join(d.Write(nil), d.WriteSafe()))
		wantError(t, d.Write([]float64{1}), "1 values for 0 tags")
	})
}
