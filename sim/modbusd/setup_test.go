package modbusd

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// patience is long, since it only passes when a test is about to fail.
const patience = 10 * time.Second

var pumpOn = []float64{0.5, 1}

func testConfig(tb testing.TB) modbus.WagoConfig {
	return modbus.WagoConfig{
		Line:     modbus.Line{Path: filepath.Join(tb.TempDir(), "tty"), Baud: 115200},
		Unit:     1,
		Timeout:  patience,
		Watchdog: time.Minute,
		Rail:     modbus.Rail{468, 455, 554, 0x8401, 0x8402},
		Inputs: []fieldbus.Tag{
			{Name: "level", Area: fieldbus.InputWord, Address: 0, High: 300},
			{Name: "speed", Area: fieldbus.InputWord, Address: 4, High: 1},
			{Name: "healthy", Area: fieldbus.InputBit, Address: 2},
		},
		Outputs: []fieldbus.Tag{
			{Name: "command", Area: fieldbus.OutputWord, Address: 0, High: 1},
			{Name: "valve", Area: fieldbus.OutputBit, Address: 2},
		},
	}
}

// plant is a process with fixed inputs that remembers its outputs.
type plant struct {
	inputs []float64

	mu      sync.Mutex
	outputs []float64
}

func newPlant() *plant { return &plant{inputs: []float64{100, 1, 1}} }

func (p *plant) Sense(inputs []float64) { copy(inputs, p.inputs) }

func (p *plant) Drive(outputs []float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outputs = slices.Clone(outputs)
}

func (p *plant) has(outputs ...float64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.EqualFunc(p.outputs, outputs, func(a, b float64) bool { return max(a-b, b-a) < 1e-4 })
}

// serve runs a coupler until the test ends or stop is called.
func serve(tb testing.TB, c *Coupler) (stop func()) {
	port, err := c.ListenPTY(c.cfg.Line.Path)
	must(tb, err)
	done := make(chan error)
	go func() { done <- port.Serve(context.WithoutCancel(tb.Context())) }()
	stop = sync.OnceFunc(func() { must(tb, errors.Join(port.Close(), <-done)) })
	tb.Cleanup(stop)
	return stop
}

func driver(tb testing.TB, cfg modbus.WagoConfig) *modbus.Wago {
	w, err := modbus.NewWago(cfg)
	must(tb, err)
	tb.Cleanup(func() { w.Close() })
	return w
}

func scan(w *modbus.Wago) error {
	if err := w.Read(make([]fieldbus.Sample, 3)); err != nil {
		return err
	}
	return w.Write(pumpOn)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantIs(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Fatalf("got error %v, want %v", err, want)
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited in vain until %s", what)
		}
	}
}
