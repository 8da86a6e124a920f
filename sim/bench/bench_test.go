package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/sim/fault"
)

func writeFile(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "file.toml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}

func serve(tb testing.TB, servers Servers, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
	ctx, cancel := context.WithCancel(tb.Context())
	served := make(chan error)
	go func() { served <- servers.Serve(ctx) }()
	tb.Cleanup(func() {
		cancel()
		if errors.Join(<-served, servers.Close()) != nil {
			tb.Error("the servers failed")
		}
	})
}

func TestScenarioFaultsActFromTheFirstRequest(t *testing.T) {
	s := sitetest.Load(t)
	scenario, err := LoadScenario(writeFile(t, `format = 1
[faults]
spike  = { kind = "Offset", target = "level", start = 10, seconds = 1, size = 90 }
frozen = { kind = "stuck", target = "level", start = 12, seconds = 3 }
wire   = { kind = "break", target = "supply_speed", start = 16, seconds = 1 }
cable  = { kind = "silence", target = "io", start = 18, seconds = 1 }
worn   = { kind = "gain", target = "supply", start = 20, seconds = 60, size = 0 }
leak   = { kind = "side-flow", target = "tank", start = 60, seconds = 10, size = -3 }
estop  = { kind = "force", target = "estop_released", start = 90, seconds = 20, size = 0 }
`), s)
	if err != nil {
		t.Fatal(err)
	}
	now := 0.0
	device := New(s, Options{Clock: func() float64 { return now }, Runs: 1, Seconds: 100, Scenario: scenario}).faces()[0]
	read := func(runTime float64, tag string) float64 {
		now = hesitation + runTime
		inputs := make([]float64, len(s.Inputs))
		device.Sense(inputs)
		return inputs[slices.Index(s.Control.Tags, tag)]
	}
	expect := func(what string, ok bool) {
		t.Helper()
		if !ok {
			t.Errorf("after %v s: not so that %s", now-hesitation, what)
		}
	}
	for range hesitation {
		device.Drive(make([]float64, len(s.Outputs)))
	}
	expect("the request waits", read(-0.5, "run_switch") == 0)
	expect("the request is on", read(0.5, "run_switch") == 1)
	expect("the level reads high for a second", read(9.5, "level") < 160 && read(10.5, "level") > 230 && read(11.5, "level") < 160)
	frozen := read(12.5, "level")
	expect("the level is stuck, and then free", read(14.5, "level") == frozen && read(15.5, "level") != frozen)
	expect("the wire is broken", math.IsNaN(read(16.5, "supply_speed")) && !device.Active(fault.Silence))
	expect("the device is silent", read(18.5, "supply_speed") == 0 && device.Active(fault.Silence) && !device.Active(fault.Late))
	read(20, "level")
	device.Drive([]float64{0.5, 0, 1, 0, 1})
	expect("the supply turns and moves nothing", read(59, "supply_speed") > 0.45 && math.Abs(read(59, "level")-150) < 4)
	expect("30 L have leaked", math.Abs(read(75, "level")-120) < 4)
	expect("the emergency stop has stopped the supply", read(95, "estop_released") == 0 && read(95, "supply_speed") == 0)
	expect("the request is off", read(101, "run_switch") == 0)
}

func TestScenarioMistakes(t *testing.T) {
	s := sitetest.Load(t, "devices.io.url=tcp://127.0.0.1")
	for fields, want := range map[string]string{
		`kind = "fire", target = "io", seconds = 1`:               "use one of: silence late",
		`kind = "crc", target = "io", seconds = 1`:                "RTU frames only",
		`kind = "gain", target = "tank", seconds = 1, size = 0`:   "use one of: supply, return",
		`kind = "gain", target = "supply", seconds = 1`:           "needs a size",
		`kind = "stuck", target = "level", seconds = 1, size = 1`: "has no size",
		`kind = "stuck", target = "level"`:                        "give the plant seconds that the fault lasts",
	} {
		_, err := LoadScenario(writeFile(t, "format = 1\n[faults]\nbad = { "+fields+" }\n"), s)
		if err == nil || !strings.Contains(err.Error(), "file.toml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestFaultOnDemandReachesADeepFolder(t *testing.T) {
	s := sitetest.Load(t, "state_dir="+strings.Repeat("deep/", 40))
	silence := Fault{Kind: fault.Silence, Target: "io", Seconds: 5}
	if err := Send(s, silence); err == nil || !strings.Contains(err.Error(), "start flyball sim") {
		t.Errorf("with no simulator: %v", err)
	}
	b := New(s, Options{Clock: func() float64 { return 100 }})
	servers, err := b.ListenForFaults()
	serve(t, servers, err)
	if err := Send(s, Fault{Kind: fault.Silence, Target: "plc", Seconds: 5}); err == nil || b.faces()[0].Active(fault.Silence) {
		t.Errorf("a fault of a device that it lacks gave %v", err)
	}
	if err := Send(s, silence); err != nil || !b.faces()[0].Active(fault.Silence) {
		t.Errorf("the fault is not active: %v", err)
	}
}

// crowd serves the cip template with more Modbus TCP devices, each with 100 float inputs, and returns a bank of those.
func crowd(tb testing.TB, devices int) (*bank.Bank, []fieldbus.Sample) {
	path := sitetest.Write(tb, "cip")
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	for d := range devices {
		text = fmt.Appendf(text, "[devices.meter%d]\nurl = \"tcp://%s\"\nprofile = \"generic\"\nunit = 1\nnumbering = \"from-0\"\n", d, sitetest.FreeAddress(tb))
		for k := range 100 {
			text = fmt.Appendf(text, "[tags.m%d_%d]\ndevice = \"meter%d\"\narea = \"holding-register\"\naddress = %d\ntype = \"float32\"\nrange = [%d, 9999]\n", d, k, d, 2*k, 100*d+k)
		}
	}
	if err := os.WriteFile(path, text, 0o644); err != nil {
		tb.Fatal(err)
	}
	s, err := site.Load(path, nil)
	if err != nil {
		tb.Fatal(err)
	}
	servers, err := New(s, Options{Clock: WallClock(1)}).Listen(false)
	serve(tb, servers, err)
	meters, err := bank.Open(s.Bank()[1:])
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { meters.Close() })
	return meters, make([]fieldbus.Sample, 100*devices)
}

func TestEveryTagOfManyDevicesLandsInItsPlace(t *testing.T) {
	meters, samples := crowd(t, 20)
	if err := errors.Join(meters.Read(samples)...); err != nil {
		t.Fatal(err)
	}
	for k, sample := range samples { // an input with no role reads the low end of its range
		if sample.Quality != fieldbus.Good || sample.Value != float64(k) {
			t.Fatalf("sample %d is %+v", k, sample)
		}
	}
}

func BenchmarkScanOfManyTCPDevices(b *testing.B) {
	for _, devices := range []int{2, 20, 40} {
		b.Run(fmt.Sprint(100*devices, " tags"), func(b *testing.B) {
			meters, samples := crowd(b, devices)
			for b.Loop() {
				if err := errors.Join(meters.Read(samples)...); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
