package modbusd

import (
	"errors"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
)

func TestDriverReadsAndWrites(t *testing.T) {
	for _, c := range []struct {
		inputs []float64
		want   []fieldbus.Sample
	}{
		{[]float64{100, -0.01, 1}, []fieldbus.Sample{
			{Raw: 0x2AA8, Value: 100, Quality: fieldbus.Good}, {Quality: fieldbus.Good}, {Raw: 1, Value: 1, Quality: fieldbus.Good},
		}},
		{[]float64{math.Inf(1), math.NaN(), 0}, []fieldbus.Sample{
			{Raw: 0x7FF9, Value: 300, Quality: fieldbus.OverRange}, {Raw: 3, Quality: fieldbus.BrokenWire}, {Quality: fieldbus.Good},
		}},
	} {
		cfg, p := testConfig(t), &plant{inputs: c.inputs}
		serve(t, New(cfg, p))
		w, got := driver(t, cfg), make([]fieldbus.Sample, 3)
		if must(t, w.Read(got)); !slices.Equal(got, c.want) {
			t.Errorf("%v is read as %v, want %v", c.inputs, got, c.want)
		}
		if must(t, w.Write(pumpOn)); !p.has(pumpOn...) {
			t.Errorf("the plant got %v", p.outputs)
		}
		if must(t, w.WriteSafe()); !p.has(0, 0) {
			t.Errorf("the plant kept %v", p.outputs)
		}
	}
}

func TestPumpsStopAfterTheControllerAndTheNextTakesOver(t *testing.T) {
	cfg, p := testConfig(t), newPlant()
	serve(t, New(cfg, p))
	brief := cfg
	brief.Watchdog = 300 * time.Millisecond
	first := driver(t, brief)
	eventually(t, "the pump runs", func() bool { return scan(first) == nil }) // a busy machine can starve so brief a watchdog
	second := driver(t, cfg)
	wantIs(t, second.WriteSafe(), modbus.ErrLineBusy)
	must(t, first.Close())
	eventually(t, "the watchdog drops the outputs", func() bool { return p.has(0, 0) })
	if must(t, scan(second)); !p.has(pumpOn...) {
		t.Errorf("the plant got %v", p.outputs)
	}
}

func TestAdapterComesBackUnderTheSameLink(t *testing.T) {
	cfg := testConfig(t)
	c, w := New(cfg, newPlant()), driver(t, cfg)
	stop := serve(t, c)
	must(t, scan(w))
	replug := func(c *Coupler) {
		stop()
		if scan(w) == nil {
			t.Fatal("a scan succeeded with no adapter")
		}
		stop = serve(t, c)
	}
	replug(c)
	must(t, scan(w))
	replug(New(cfg, newPlant()))
	wantIs(t, scan(w), fieldbus.ErrOutputsDropped)
	must(t, scan(w))
}

func TestDriverRefusesAnotherRail(t *testing.T) {
	cfg := testConfig(t)
	longer := cfg
	longer.Rail = append(modbus.Rail{554}, cfg.Rail...)
	p := newPlant()
	serve(t, New(longer, p))
	wantIs(t, driver(t, cfg).Write(pumpOn), modbus.ErrWrongRail)
	if !p.has() {
		t.Errorf("the plant got %v", p.outputs)
	}
}

func TestWriteSafeFromAnotherGoroutine(t *testing.T) {
	cfg := testConfig(t)
	serve(t, New(cfg, newPlant()))
	w := driver(t, cfg)
	var wg sync.WaitGroup
	for _, call := range []func() error{w.WriteSafe, func() error { return scan(w) }} {
		wg.Go(func() {
			if err := errors.Join(call(), call(), call(), call()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

// BenchmarkScan times scans that follow each other at once, so each pays for all its frame gaps.
func BenchmarkScan(b *testing.B) {
	cfg := testConfig(b)
	serve(b, New(cfg, newPlant()))
	w := driver(b, cfg)
	must(b, scan(w))
	for b.Loop() {
		must(b, scan(w))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(cfg.Plan().WireTime), "x-wire")
}

// BenchmarkFirstRead times a new driver up to its first samples.
func BenchmarkFirstRead(b *testing.B) {
	cfg := testConfig(b)
	serve(b, New(cfg, newPlant()))
	for b.Loop() {
		w := driver(b, cfg)
		must(b, errors.Join(w.Read(make([]fieldbus.Sample, 3)), w.Close()))
	}
}
