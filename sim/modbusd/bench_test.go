package modbusd

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// BenchmarkCIPScan times scans that follow each other at once, so each pays for all its frame gaps.
// Both clients send the plan's requests, the watchdog's status in every tenth scan included.
func BenchmarkCIPScan(b *testing.B) {
	cfg := testConfig(b)
	d := driver(b, serve(b, newPlant().behind(cfg)), cfg)
	must(b, scan(d))

	theirs := testConfig(b)
	serve(b, newPlant().behind(theirs))
	handler := mb.NewRTUClientHandler(theirs.Endpoint.Line.Path)
	handler.BaudRate, handler.Parity, handler.SlaveId = theirs.Endpoint.Line.Baud, "N", theirs.Unit // a pty has no parity; the server paces it as even
	must(b, handler.Connect())
	defer handler.Close()
	client := mb.NewClient(handler)
	stockScan := func(n int) (err error) {
		for _, r := range cfg.Plan().Requests {
			count := uint16(r.Count)
			switch {
			case err != nil, n%r.Every != 0:
			case r.Function == mb.FuncCodeReadInputRegisters:
				_, err = client.ReadInputRegisters(r.Address, count)
			case r.Function == mb.FuncCodeReadHoldingRegisters:
				_, err = client.ReadHoldingRegisters(r.Address, count)
			default:
				_, err = client.WriteMultipleRegisters(r.Address, count, make([]byte, 2*count))
			}
		}
		return err
	}

	// In turns of ten scans, so that both meet the same load on the machine.
	var ours, stock time.Duration
	ten := func(scan func(int) error) time.Duration {
		start := time.Now()
		for n := range 10 {
			must(b, scan(n))
		}
		return time.Since(start) / 10
	}
	for b.Loop() {
		must(b, scan(d)) // untimed, so that the first timed request waits for its gap too
		ours += ten(func(int) error { return scan(d) })
		stock += ten(stockScan)
	}
	line := cfg.Endpoint.Line
	wire := line.WireTime(8+23+15+8) + 4*line.FrameGap() // of the read and the write alone
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000/float64(b.N), "ms/scan")
	b.ReportMetric(stock.Seconds()*1000/float64(b.N), "stock-ms/scan")
	b.ReportMetric(float64(ours)/float64(b.N)/float64(wire), "x-wire")
	b.ReportMetric(float64(ours)/float64(stock), "x-stock")
}

// BenchmarkFirstRead times a new driver up to its first samples.
func BenchmarkFirstRead(b *testing.B) {
	cfg := testConfig(b)
	s := serve(b, newPlant().behind(cfg))
	for b.Loop() {
		bus := dial(b, s, cfg)
		must(b, errors.Join(bus.Devices()[0].Read(make([]fieldbus.Sample, 3)), bus.Close()))
	}
}

// Benchmark2000TagsOn20Devices scans 90 ranged floats and 10 outputs on each.
// Time and allocations include the servers'.
func Benchmark2000TagsOn20Devices(b *testing.B) {
	cfg := modbus.Config{Endpoint: newEndpoint(b, modbus.TCP), Unit: 1, Timeout: patience, Profile: modbus.ProfileGeneric}
	for i := range uint16(100) {
		t := fieldbus.Tag{Name: fmt.Sprint("t", i), Area: fieldbus.HoldingRegister, Address: 2 * i, Type: fieldbus.Float32, High: 300, RawHigh: 1000}
		if i < 90 {
			cfg.Inputs = append(cfg.Inputs, t)
		} else {
			cfg.Outputs = append(cfg.Outputs, t)
		}
	}
	var scans []func()
	for range 20 {
		d, samples, values := driver(b, serve(b, newPlant().behind(cfg)), cfg), make([]fieldbus.Sample, 90), make([]float64, 10)
		scans = append(scans, func() {
			if err := errors.Join(d.Read(samples), d.Write(values)); err != nil || samples[0].Value != sensed[0] {
				b.Errorf("read %v (%v)", samples[0], err)
			}
		})
	}
	b.ReportAllocs()
	for b.Loop() {
		var buses sync.WaitGroup
		for _, scan := range scans {
			buses.Go(scan)
		}
		buses.Wait()
	}
}
