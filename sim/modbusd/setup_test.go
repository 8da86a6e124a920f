package modbusd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	_ "github.com/flyball-control/flyball/internal/testkit" // seeds the property tests
	"github.com/flyball-control/flyball/sim/fault"
)

// patience is long, since it only passes when a test is about to fail.
const patience = 10 * time.Second

var (
	pumpOn  = []float64{0.5, 1}
	kinds   = []modbus.Kind{modbus.RTU, modbus.TCP, modbus.RTUOverTCP}
	sensed  = []float64{100, 1, 1}
	configs = map[string]func(modbus.Endpoint) modbus.Config{"coupler": couplerAt, "generic": driveAt}
)

func newEndpoint(tb testing.TB, kind modbus.Kind) modbus.Endpoint {
	if kind == modbus.RTU {
		return modbus.Endpoint{Line: modbus.Line{Path: filepath.Join(tb.TempDir(), "tty"), Baud: 115200}}
	}
	return modbus.Endpoint{Kind: kind, Address: "127.0.0.1:0"}
}

func testConfig(tb testing.TB) modbus.Config { return couplerAt(newEndpoint(tb, modbus.RTU)) }

func couplerAt(e modbus.Endpoint) modbus.Config {
	return modbus.Config{
		Endpoint: e, Unit: 1, Timeout: patience, Profile: modbus.ProfileWago, Watchdog: time.Minute,
		Rail: modbus.Rail{468, 455, 554, 0x8401, 0x8402},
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

// driveAt has the signals of couplerAt in a generic device.
func driveAt(e modbus.Endpoint) modbus.Config {
	return modbus.Config{
		Endpoint: e, Unit: 2, Timeout: patience, Profile: modbus.ProfileGeneric, MaxGap: 1, MaxRegisters: 4,
		Inputs: []fieldbus.Tag{
			{Name: "level", Area: fieldbus.InputRegister, Address: 10, Type: fieldbus.Float32, Order: fieldbus.CDAB},
			{Name: "speed", Area: fieldbus.InputRegister, Address: 13, Type: fieldbus.Uint16, High: 1, RawLow: 4000, RawHigh: 20000, NE43: true},
			{Name: "healthy", Area: fieldbus.HoldingRegister, Address: 5, Type: fieldbus.Bool, Bit: 9},
		},
		Outputs: []fieldbus.Tag{
			{Name: "command", Area: fieldbus.HoldingRegister, Address: 7, Type: fieldbus.Int16, High: 1, RawLow: 100, RawHigh: 1100},
			{Name: "valve", Area: fieldbus.Coil, Address: 9},
		},
	}
}

// plant is a process with fixed inputs that remembers its outputs, and has one fault at a time.
type plant struct {
	inputs []float64
	fault  atomic.Value

	mu      sync.Mutex
	outputs []float64
}

func newPlant() *plant { return &plant{inputs: sensed} }

func (p *plant) behind(cfg modbus.Config) Unit {
	return Unit{Config: cfg, Process: p, Faults: func(kind fault.Kind) bool { return p.fault.Load() == kind }}
}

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

// serve runs units until the test ends.
func serve(tb testing.TB, units ...Unit) *Server {
	s, err := Listen(units...)
	must(tb, err)
	run(tb, s)
	return s
}

func run(tb testing.TB, s *Server) {
	done := make(chan error)
	go func() { done <- s.Serve(context.WithoutCancel(tb.Context())) }()
	tb.Cleanup(func() { must(tb, errors.Join(s.Close(), <-done)) })
}

// dial returns a bus with the units, wherever the server has come to be.
func dial(tb testing.TB, s *Server, configs ...modbus.Config) *modbus.Bus {
	for i := range configs {
		configs[i].Endpoint = s.Endpoint()
	}
	b, err := modbus.NewBus(configs...)
	must(tb, err)
	tb.Cleanup(func() { b.Close() })
	return b
}

func driver(tb testing.TB, s *Server, cfg modbus.Config) fieldbus.Device {
	return dial(tb, s, cfg).Devices()[0]
}

// scan reads and then switches the pump on. It panics at a wrong value, which no test may take for a failed scan.
func scan(d fieldbus.Device) error {
	samples := make([]fieldbus.Sample, len(sensed))
	err := d.Read(samples)
	for i, s := range samples {
		if s.Quality == fieldbus.Good && s.Value != sensed[i] || s.Quality != fieldbus.Good && err == nil {
			panic(fmt.Sprint("read ", samples, err))
		}
	}
	if err != nil {
		return err
	}
	return d.Write(pumpOn)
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

func wantError(tb testing.TB, err error, text string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		tb.Fatalf("got error %v, want one with %q", err, text)
	}
}
