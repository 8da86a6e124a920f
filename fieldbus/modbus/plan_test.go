package modbus

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flyball-control/flyball/fieldbus"
)

func TestPlannedWireTime(t *testing.T) {
	paused := genericConfig(serialEnd, coil(0), output(coil(1)))
	paused.Pause, paused.SingleWrites = 10*ms, true
	for want, cfg := range map[time.Duration]Config{
		// 54 bytes and four gaps in every scan, and 15 bytes and two gaps in every tenth.
		12650 * time.Microsecond: testConfig(),
		26360 * time.Microsecond: paused, // 30 bytes, two gaps and two pauses
		0:                        genericConfig(serverEnd, word(0)),
	} {
		got := cfg.Plan().WireTime.Round(10 * time.Microsecond)
		if got != want {
			t.Errorf("a scan takes %v, want %v", got, want)
		}
	}
}

func TestRequestsAreMerged(t *testing.T) {
	tags := []fieldbus.Tag{
		word(13), word(10), word(12), holding(14, fieldbus.Float32), registerBit(10, 3), coil(0), coil(1), coil(2),
		output(word(20)), output(word(21)), output(word(23)), output(coil(8)), output(coil(9)),
	}
	for want, change := range map[string]func(*Config){
		"3:10+1 3:12+4 1:0+3 16:20+2 16:23+1 15:8+2":              func(*Config) {},
		"3:10+6 1:0+3 16:20+2 16:23+1 15:8+2":                     func(c *Config) { c.MaxGap = 1 },
		"3:10+1 3:12+2 3:14+2 1:0+2 1:2+1 16:20+2 16:23+1 15:8+2": func(c *Config) { c.MaxRegisters, c.MaxBits = 3, 2 },
		"3:10+1 3:12+4 1:0+3 6:20+1 6:21+1 6:23+1 5:8+1 5:9+1":    func(c *Config) { c.SingleWrites = true },
		// With a read to expose an echo.
		"1:8+1 6:20+1 6:21+1 6:23+1 5:8+1 5:9+1": func(c *Config) { c.SingleWrites, c.Inputs = true, nil },
	} {
		cfg := genericConfig(serialEnd, tags...)
		change(&cfg)
		var got []string
		for _, r := range cfg.Plan().Requests {
			got = append(got, fmt.Sprintf("%d:%d+%d", r.Function, r.Address, r.Count))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the plan is %v, want %s", got, want)
		}
	}
}

func TestEveryTagIsReadWholeOnceAndWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]uint16{0, 65535 - 303}).Draw(t, "base")
		cfg := genericConfig(tcpEnd, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) fieldbus.Tag {
			address := base + rapid.Uint16Max(300).Draw(t, "address")
			return holding(address, rapid.SampledFrom(fieldbus.Types).Draw(t, "type"))
		}), 1, 200).Draw(t, "tags")...)
		cfg.MaxRegisters, cfg.MaxGap = rapid.IntRange(4, 125).Draw(t, "limit"), rapid.IntRange(0, 9).Draw(t, "gap")
		must(t, cfg.Validate())
		var seen []int
		for _, b := range cfg.reads() {
			used := []byte(strings.Repeat("-", b.Count))
			for _, i := range b.tags {
				copy(used[cfg.Inputs[i].Address-b.Address : b.Count : b.Count][:Width(cfg.Inputs[i])], "####")
			}
			wideGap := strings.Contains(string(used), strings.Repeat("-", cfg.MaxGap+1))
			if b.Count > cfg.MaxRegisters || used[0] != '#' || used[b.Count-1] != '#' || wideGap {
				t.Fatalf("%+v uses %s", b.Request, used)
			}
			seen = append(seen, b.tags...)
		}
		slices.Sort(seen)
		if len(seen) != len(cfg.Inputs) || len(slices.Compact(seen)) != len(cfg.Inputs) {
			t.Fatalf("of %d tags it reads %v", len(cfg.Inputs), seen)
		}
	})
}

func TestAddressOnTheWireIsShownBesideTheManuals(t *testing.T) {
	wago, generic := testConfig(), genericConfig(tcpEnd)
	for want, got := range map[string]string{
		"holding-register 0-1 (40001)":       generic.Locate(holding(0, fieldbus.Float32)),
		"holding-register 9 (40010), bit 12": generic.Locate(registerBit(9, 12)),
		"holding-register 40001 (440002)":    generic.Locate(word(40001)),
		"coil 16 (00017)":                    generic.Locate(coil(16)),
		"input-register 8, bit 1":            wago.Locate(wago.Inputs[1]),
		"holding-register 1":                 wago.Locate(wago.Outputs[0]),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
