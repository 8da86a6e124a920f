package modbus

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus"
)

const (
	maxUnit           = 247
	maxModules        = 64 // in a coupler's list
	maxReadRegisters  = 125
	maxWriteRegisters = 123
)

// WagoConfig describes a Wago 750 coupler and the tags on its rail.
type WagoConfig struct {
	Line     Line
	Echo     bool // the adapter hands back what it sends
	Unit     uint8
	Timeout  time.Duration // for a request and its reply
	Watchdog time.Duration // without a write, after which the coupler drops its outputs; in steps of 100 ms
	Rail     Rail

	// With no Outputs the driver only observes: it writes nothing, not even to the watchdog.
	Inputs, Outputs []fieldbus.Tag
}

// Validate reports the first reason why NewWago would refuse the configuration.
func (c WagoConfig) Validate() error {
	if err := cmp.Or(c.Line.validate(), c.validateRail(), c.validateTags()); err != nil {
		return err
	}
	if c.Unit < 1 || c.Unit > maxUnit {
		return fmt.Errorf("unit is %d; use the address set on the coupler, from 1 to %d", c.Unit, maxUnit)
	}
	const longest = math.MaxUint16 * watchdogTick
	if len(c.Outputs) > 0 && (c.Watchdog <= 0 || c.Watchdog > longest || c.Watchdog%watchdogTick != 0) {
		return fmt.Errorf("watchdog is %v; use a multiple of %v, from that up to %v", c.Watchdog, watchdogTick, longest)
	}
	for _, r := range append(c.Plan().Requests, c.listRequest()) {
		if need := r.wireTime(c.Line); c.Timeout <= need {
			return fmt.Errorf("timeout is %v, but it takes %v to %s at %d baud; raise the timeout or the baud rate",
				c.Timeout, need.Round(100*time.Microsecond), r.Purpose, c.Line.Baud)
		}
	}
	return nil
}

func (c WagoConfig) validateRail() error {
	if n := len(c.Rail); n == 0 || n > maxModules {
		return fmt.Errorf("rail has %d modules; list 1 to %d, from the coupler outwards", n, maxModules)
	}
	for _, m := range c.Rail {
		if _, err := ParseModule(m.String()); err != nil {
			return err
		}
	}
	if im := c.Rail.Image(); im.InputRegisters() > maxReadRegisters || im.OutputRegisters() > maxWriteRegisters {
		return fmt.Errorf("rail has %d input and %d output words, but a request carries %d and %d; use fewer modules",
			im.InputRegisters(), im.OutputRegisters(), maxReadRegisters, maxWriteRegisters)
	}
	return nil
}

func (c WagoConfig) validateTags() error {
	for i, t := range slices.Concat(c.Inputs, c.Outputs) {
		if err := c.Rail.Check(t); err != nil {
			return err
		}
		if t.Area.IsOutput() != (i >= len(c.Inputs)) {
			return fmt.Errorf("tag %s: an %s points the wrong way for its use; correct the area", t.Name, t.Area)
		}
		if span := math.Abs(t.High - t.Low); !t.Area.IsBit() && (span == 0 || math.IsNaN(span) || math.IsInf(span, 0)) {
			return fmt.Errorf("tag %s: its range is %v to %v; give two different, finite values", t.Name, t.Low, t.High)
		}
	}
	for i, t := range c.Outputs {
		for _, other := range c.Outputs[:i] {
			if t.Area == other.Area && t.Address == other.Address {
				return fmt.Errorf("tags %s and %s both write %s %d; give each its own address", other.Name, t.Name, t.Area, t.Address)
			}
		}
	}
	return nil
}

// Request is one request of a scan.
type Request struct {
	Function uint8
	Address  uint16 // as on the wire
	Count    int    // of registers
	Every    int    // it is sent in one scan of this many
	Purpose  string
}

// Plan is the traffic of a scan in which nothing fails.
type Plan struct {
	Requests []Request
	WireTime time.Duration // the mean per scan, frame gaps included, if the device answers at once
}

// Plan returns the traffic of one Read and one Write. The configuration must be valid.
func (c WagoConfig) Plan() Plan {
	var p Plan
	add := func(r Request) {
		p.Requests = append(p.Requests, r)
		p.WireTime += r.wireTime(c.Line) / time.Duration(r.Every)
	}
	im := c.Rail.Image()
	if len(c.Inputs) > 0 {
		add(Request{mb.FuncCodeReadInputRegisters, imageStart, im.InputRegisters(), 1, "read the inputs"})
	}
	if len(c.Outputs) > 0 {
		add(Request{mb.FuncCodeReadHoldingRegisters, watchdogStatus, 1, confirmEvery, "confirm the watchdog"})
		add(Request{mb.FuncCodeWriteMultipleRegisters, imageStart, im.OutputRegisters(), 1, "write the outputs"})
	}
	return p
}

// listRequest asks for the coupler's own entry, the modules, and one more to show that the rail ends there.
func (c WagoConfig) listRequest() Request {
	count := 1 + min(len(c.Rail)+1, maxModules)
	return Request{Function: mb.FuncCodeReadHoldingRegisters, Address: moduleList, Count: count, Purpose: "list the modules"}
}

func (r Request) wireTime(l Line) time.Duration {
	if r.Function == mb.FuncCodeWriteMultipleRegisters {
		return l.exchangeTime(fixedFrameSize+1+2*r.Count, fixedFrameSize)
	}
	return l.exchangeTime(fixedFrameSize, shortFrameSize+2*r.Count)
}
