package modbusd

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

func unhex(tb testing.TB, text string) []byte {
	bytes, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	must(tb, err)
	return bytes
}

// converse plays lines of "request -> reply" in hex, with "+duration" to let time pass.
func converse(t *testing.T, cfg modbus.Config, lines ...string) {
	t.Helper()
	c, now := newStation(Unit{Config: cfg, Process: newPlant()}), time.Unix(0, 0)
	for _, line := range lines {
		if pause, err := time.ParseDuration(line); err == nil {
			now = now.Add(pause)
			continue
		}
		request, want, _ := strings.Cut(strings.ReplaceAll(line, " ", ""), "->")
		pdu := unhex(t, request)
		reply := c.answer(&mb.ProtocolDataUnit{FunctionCode: pdu[0], Data: pdu[1:]}, now)
		got := hex.EncodeToString(append([]byte{reply.FunctionCode}, reply.Data...))
		if !strings.EqualFold(got, want) {
			t.Fatalf("%s: got %s", line, got)
		}
	}
}

func TestCoupler(t *testing.T) {
	for name, lines := range map[string][]string{
		"inputs": {
			"04 0000 0009 -> 04 12 2AA8 0000 0000 0000 7FF8 0000 0000 0000 0004",
			"03 0008 0001 -> 03 02 0004",
			"02 0001 0003 -> 02 01 02",
			"01 0000 0004 -> 01 01 04",
		},
		"output words": {
			"10 0000 0003 06 1111 2222 0005 -> 10 0000 0003",
			"06 0201 3333 -> 06 0201 3333",
			"03 0200 0003 -> 03 06 1111 3333 0005",
			"01 0200 0004 -> 01 01 05",
		},
		"output bits": {
			"0F 0001 0003 01 07 -> 0F 0001 0003",
			"05 0002 0000 -> 05 0002 0000",
			"05 0200 FF00 -> 05 0200 FF00",
			"03 0202 0001 -> 03 02 000B",
		},
		"identity": {
			"03 2002 0001 -> 03 02 1234",
			"03 2011 0001 -> 03 02 02EE",
			"03 2012 0001 -> 03 02 013B",
			"03 2020 0002 -> 03 04 466C 7962",
			"03 2030 0007 -> 03 0E 013B 01D4 01C7 022A 8401 8402 0000",
			"03 1022 0001 -> 03 02 0020",
			"03 1023 0001 -> 03 02 0080",
			"03 1024 0001 -> 03 02 0004",
			"03 1025 0001 -> 03 02 0004",
			"03 1022 0002 -> 83 02",
		},
		"refusals": {
			"17 0000 0001 0000 0001 02 0000 -> 97 01",
			"04 0000 000A -> 84 02",
			"04 0000 0000 -> 84 03",
			"02 0004 0001 -> 82 02",
			"06 0003 0001 -> 86 02",
			"06 1006 0001 -> 86 02",
			"05 0004 FF00 -> 85 02",
			"05 0000 0001 -> 85 03",
			"10 0000 0002 02 0000 -> 90 03",
		},
		"watchdog": {
			"+1h", "03 1006 0001 -> 03 02 0000",
			"06 1000 000A -> 06 1000 000A", "06 1001 C030 -> 06 1001 C030", "06 1003 0001 -> 06 1003 0001",
			"06 1000 0014 -> 86 03",
			"+900ms", "06 0000 4000 -> 06 0000 4000",
			"+900ms", "03 0200 0001 -> 03 02 4000",
			"+200ms", "03 0200 0001 -> 83 04", "06 0000 4000 -> 86 04",
			"06 1003 0001 -> 06 1003 0001", "03 1006 0001 -> 03 02 0002",
			"06 1003 0002 -> 06 1003 0002", "03 0200 0001 -> 03 02 0000",
			"06 1008 AA55 -> 06 1008 AA55", "06 1008 55AA -> 06 1008 55AA", "03 1006 0001 -> 03 02 0001",
			"06 1008 AA55 -> 06 1008 AA55", "03 1006 0001 -> 03 02 0000",
		},
	} {
		t.Run(name, func(t *testing.T) { converse(t, testConfig(t), lines...) })
	}
}

func TestGenericDeviceHasOnlyWhatItsTagsNeed(t *testing.T) {
	cfg := driveAt(newEndpoint(t, modbus.TCP))
	converse(t, cfg,
		"04 000A 0004 -> 04 08 0000 42C8 0000 4E20",
		"04 0009 0001 -> 84 02", "04 000D 0002 -> 84 02", "04 000A 0005 -> 84 03",
		"02 0000 0001 -> 82 01",
		"03 0007 0001 -> 03 02 0064", "10 0007 0001 02 0258 -> 10 0007 0001", "03 0007 0001 -> 03 02 0258",
		"06 0005 0000 -> 86 02",
		"0F 0009 0001 01 01 -> 0F 0009 0001", "01 0009 0001 -> 01 01 01",
		"05 0009 0000 -> 05 0009 0000", "01 0009 0001 -> 01 01 00")
	cfg.MaxGap, cfg.SingleWrites = 0, true
	converse(t, cfg, "04 000A 0004 -> 84 02", "10 0007 0001 02 0258 -> 90 01", "06 0007 0258 -> 06 0007 0258")
}
