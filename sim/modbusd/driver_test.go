package modbusd

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/sim/fault"
)

func TestDriversReadAndWriteTwoUnitsAtOnce(t *testing.T) {
	for _, kind := range kinds {
		e, plants := newEndpoint(t, kind), []*plant{newPlant(), newPlant()}
		s := serve(t, plants[0].behind(couplerAt(e)), plants[1].behind(driveAt(e)))
		devices := dial(t, s, couplerAt(e), driveAt(e)).Devices()
		var calls sync.WaitGroup
		for i, d := range devices {
			calls.Go(func() {
				if err := scan(d); err != nil || !plants[i].has(pumpOn...) {
					t.Errorf("on %v unit %d is not on (%v)", kind, i+1, err)
				}
				if err := d.WriteSafe(); err != nil || !plants[i].has(0, 0) {
					t.Errorf("on %v unit %d is not safe (%v)", kind, i+1, err)
				}
			})
		}
		calls.Wait()
		if !devices[0].(*modbus.Wago).Simulated() {
			t.Errorf("on %v the coupler passes for a real one", kind)
		}
	}
}

func TestBrokenAndOverRangeSignals(t *testing.T) {
	const good, broken, over, under, noData = fieldbus.Good, fieldbus.BrokenWire, fieldbus.OverRange, fieldbus.UnderRange, fieldbus.NoData
	e := newEndpoint(t, modbus.TCP)
	drive := driveAt(e)
	drive.Inputs = append(drive.Inputs[:2],
		fieldbus.Tag{Area: fieldbus.InputRegister, Address: 20, Type: fieldbus.Int16, NoData: []float64{-1}},
		fieldbus.Tag{Area: fieldbus.InputRegister, Address: 21, Type: fieldbus.Int16, Low: -10, High: 10},
		fieldbus.Tag{Area: fieldbus.InputRegister, Address: 22, Type: fieldbus.Uint16, High: 1, RawHigh: 65535})
	for _, c := range []struct {
		cfg   modbus.Config
		value float64
		want  []fieldbus.Quality
	}{
		{couplerAt(e), math.NaN(), []fieldbus.Quality{broken, broken, good}},
		{couplerAt(e), math.Inf(1), []fieldbus.Quality{over, over, good}},
		{couplerAt(e), -5, []fieldbus.Quality{good, good, good}},
		{drive, math.NaN(), []fieldbus.Quality{noData, broken, noData, under, good}},
		{drive, math.Inf(1), []fieldbus.Quality{good, over, noData, over, good}},
		{drive, -50, []fieldbus.Quality{good, good, good, good, good}},
	} {
		p, samples := &plant{inputs: slices.Repeat([]float64{c.value}, 5)}, make([]fieldbus.Sample, len(c.want))
		must(t, driver(t, serve(t, p.behind(c.cfg)), c.cfg).Read(samples))
		if !slices.EqualFunc(samples, c.want, func(s fieldbus.Sample, q fieldbus.Quality) bool { return s.Quality == q }) {
			t.Errorf("%v is read from a %s device as %v, want %v", c.value, c.cfg.Profile, samples, c.want)
		}
	}
}

func TestPumpsStopAfterTheControllerAndTheNextTakesOver(t *testing.T) {
	for _, kind := range []modbus.Kind{modbus.RTU, modbus.TCP} {
		cfg, p := couplerAt(newEndpoint(t, kind)), newPlant()
		s, brief := serve(t, p.behind(cfg)), cfg
		brief.Watchdog = 300 * time.Millisecond
		first, second := dial(t, s, brief), driver(t, s, cfg)
		eventually(t, "the pump runs", func() bool { return scan(first.Devices()[0]) == nil }) // a busy machine can starve so brief a watchdog
		wantIs(t, second.WriteSafe(), modbus.ErrLineBusy)
		must(t, first.Close())
		eventually(t, "the watchdog drops the outputs", func() bool {
			return cmp.Equal(found(t, s.Endpoint(), patience, 1), []*modbus.Identity{{Wago: true, Expired: true}})
		})
		if !p.has(0, 0) {
			t.Errorf("the plant kept %v", p.outputs)
		}
		must(t, scan(second))
		if !p.has(pumpOn...) {
			t.Errorf("the plant got %v", p.outputs)
		}
	}
}

func TestDriverRefusesAnotherRail(t *testing.T) {
	cfg, p := testConfig(t), newPlant()
	longer := cfg
	longer.Rail = append(modbus.Rail{554}, cfg.Rail...)
	wantIs(t, driver(t, serve(t, p.behind(longer)), cfg).Write(pumpOn), modbus.ErrWrongRail)
	if !p.has() {
		t.Errorf("the plant got %v", p.outputs)
	}
}

func found(t *testing.T, e modbus.Endpoint, timeout time.Duration, units ...uint8) (list []*modbus.Identity) {
	must(t, modbus.Scan(t.Context(), e, false, units, timeout, func(_ uint8, id *modbus.Identity) { list = append(list, id) }))
	return list
}

func TestScanTellsWhatEachUnitIsAndWritesNothing(t *testing.T) {
	for _, kind := range kinds {
		e, p := newEndpoint(t, kind), newPlant()
		s := serve(t, p.behind(couplerAt(e)), p.behind(driveAt(e)))
		want := []*modbus.Identity{
			{Wago: true, Item: map[bool]int{true: 362, false: 315}[kind == modbus.TCP], Rail: couplerAt(e).Rail, Simulated: true},
			{Tables: []fieldbus.Area{fieldbus.HoldingRegister, fieldbus.InputRegister, fieldbus.Coil}},
			nil, nil,
		}
		got := append(found(t, s.Endpoint(), patience, 1, 2), found(t, s.Endpoint(), 100*time.Millisecond, 3, 4)...)
		diff := cmp.Diff(want, got)
		if diff != "" || !p.has() {
			t.Errorf("on %v the plant got %v, and the scan differs:\n%s", kind, p.outputs, diff)
		}
	}
}

func TestScanSaysWhyItFindsNothing(t *testing.T) {
	cfg, p := testConfig(t), newPlant()
	scan := func(ctx context.Context, want string, calls int) {
		t.Helper()
		err := modbus.Scan(ctx, cfg.Endpoint, false, []uint8{1, 1}, patience, func(uint8, *modbus.Identity) { calls-- })
		wantError(t, err, want)
		if calls != 0 {
			t.Errorf("%d calls are missing", calls)
		}
	}
	scan(t.Context(), "plug in the adapter", 0)
	serve(t, p.behind(cfg))
	p.fault.Store(fault.CRC)
	scan(t.Context(), "bad checksum", 2)
	p.fault.Store(fault.Echo)
	scan(t.Context(), "set echo = true", 0)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	scan(ended, "canceled", 0)
}
