// Package coupler simulates a Wago 750 coupler in front of a simulated process,
// and serves it over Modbus RTU on a pseudo-terminal.
//
// It shares the layout of the rail with the driver, but has its own register
// numbers and signal coding, so that a slip in one shows against the other.
package coupler

import (
	"math"
	"sync"
	"time"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// Process is the plant behind a coupler. Values are scaled, with 0 and 1 for
// bits, and in the order of the configured tags. The methods are never called
// concurrently, and must not keep the slice.
type Process interface {
	// Sense fills in the inputs, for each request that reads them. A word is held to
	// its tag's range, except that NaN reads as a broken loop and +Inf as over-range.
	Sense(inputs []float64)

	// Drive takes the outputs, whenever they are written or the watchdog drops them.
	Drive(outputs []float64)
}

// Coupler is a simulated coupler. It starts as after power-up: outputs zero, watchdog off.
type Coupler struct {
	cfg     modbus.WagoConfig
	image   modbus.Image
	process Process

	mu       sync.Mutex
	outputs  []uint16
	watchdog watchdog
}

// New returns a coupler with the line, unit, rail and tags of cfg, which must be valid.
func New(cfg modbus.WagoConfig, p Process) *Coupler {
	image := cfg.Rail.Image()
	return &Coupler{
		cfg:      cfg,
		image:    image,
		process:  p,
		outputs:  make([]uint16, image.OutputRegisters()),
		watchdog: newWatchdog(),
	}
}

// sense returns a fresh input image.
func (c *Coupler) sense() []uint16 {
	values := make([]float64, len(c.cfg.Inputs))
	c.process.Sense(values)
	words := make([]uint16, c.image.InputRegisters())
	for i, t := range c.cfg.Inputs {
		register, bit := c.image.Locate(t)
		switch value := values[i]; {
		case t.Area.IsBit():
			if value >= 0.5 {
				words[register] |= 1 << bit
			}
		case math.IsNaN(value):
			words[register] = 0x0003
		case math.IsInf(value, 1):
			words[register] = 0x7FF9
		default:
			words[register] = uint16(math.Round(t.Fraction(value)*4095)) << 3
		}
	}
	return words
}

// drive hands the output image to the process.
func (c *Coupler) drive() {
	values := make([]float64, len(c.cfg.Outputs))
	for i, t := range c.cfg.Outputs {
		register, bit := c.image.Locate(t)
		if word := c.outputs[register]; t.Area.IsBit() {
			values[i] = float64(word >> bit & 1)
		} else {
			values[i] = t.Scale(min(1, float64(word)/0x7FFF))
		}
	}
	c.process.Drive(values)
}

// advance lets time pass, and drops the outputs if the watchdog runs out.
func (c *Coupler) advance(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchdog.expire(now) {
		clear(c.outputs)
		c.drive()
	}
}
