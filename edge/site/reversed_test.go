package site_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
)

// A reversed range reads as the mirror image of the usual one, and has the same faults at the same currents.
func TestReversedRangeMirrorsTheUsualOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		low := math.Round(2000*rng.Float64()-1000) / 10
		high := low + math.Pow10(rng.IntN(5))*(1+rng.Float64())
		usual := fieldbus.Tag{Low: low, High: high, RawLow: 4000, RawHigh: 20000, NE43: rng.IntN(2) == 0}
		reversed := usual
		reversed.Low = high
		reversed.High = low
		number := float64(rng.IntN(24000))

		want := usual.Judge(0, number)
		got := reversed.Judge(0, number)
		if got.Quality != want.Quality {
			t.Fatalf("%+v: %v is %v, want %v", reversed, number, got.Quality, want.Quality)
		}
		if got.Quality != fieldbus.Good {
			continue
		}
		sent := reversed.Number(got.Value)
		mirrored := math.Abs(got.Value+want.Value-low-high) < 2e-5*(high-low)
		if !mirrored || math.Abs(sent-min(max(number, 4000), 20000)) > 0.5 {
			t.Fatalf("%+v: %v reads %v, which is sent as %v", reversed, number, got.Value, sent)
		}
	}
}

// The simulator's well stands at 2.2 m, and a radar's signal is then that far from its upper end.
func TestRadarReadsTheLevelOnEveryDriver(t *testing.T) {
	const generic = `url = "tcp://%s"
profile = "generic"
unit = 1
numbering = "from-0"`
	const register = `area = "input-register", address = 0, type = "uint16", raw = [4000, 20000]`
	drivers := []struct {
		name, device, tag string
		signal            func(raw float64) float64 // as a fraction of its span
	}{
		{
			name:   "wago",
			device: "url = \"tcp://%s\"\nprofile = \"wago\"\nunit = 1\nrail = [\"750-455\"]",
			tag:    `area = "input-word", address = 0`,
			signal: func(raw float64) float64 { return raw / 0x7FF8 },
		},
		{"raw", generic, register, func(raw float64) float64 { return (raw - 4000) / 16000 }},
		{"ne43", generic, register + ", ne43 = true", func(raw float64) float64 { return (raw - 4000) / 16000 }},
		{
			name:   "opcua",
			device: "url = \"opc.tcp://%s\"\nsecurity = \"none\"\nheartbeat.from = \"\"",
			tag:    `node = "nsu=urn:example:plc;s=Radar", raw = [4, 20]`,
		},
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) {
			top := 5 + 3*rng.Float64()
			path := sitetest.Write(t, "well")
			radar := fmt.Sprintf("[tags]\nradar = { device = \"radar\", %s, range = [%v, 0] }", d.tag, top)
			device := "[devices.radar]\n" + fmt.Sprintf(d.device, sitetest.FreeAddress(t)) + "\n"
			rewrite(t, path, func(text string) string { return strings.Replace(text, "[tags]", device+radar, 1) })
			s := sitetest.Open(t, path, "stores.well.level=radar", "devices.io.url=tcp://"+sitetest.FreeAddress(t))
			defer rehearsal.Serve(s)()

			w := rehearsal.Must(commission.NewWatcher(s, []string{"radar"}))
			defer w.Close()
			w.Settle(context.Background())
			_, row, _ := strings.Cut(w.Display().Table, "\n")
			var raw uint64
			var level float64
			if _, err := fmt.Sscanf(row, "radar 0x%X %g", &raw, &level); err != nil || math.Abs(level-2.2) > 0.05 {
				t.Fatalf("%s%v", row, err)
			}
			if d.signal != nil && math.Abs(d.signal(float64(raw))-(1-level/top)) > 0.001 {
				t.Errorf("%v m of %v is sent as %d", level, top, raw)
			}
		})
	}
}
