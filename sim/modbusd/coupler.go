package modbusd

import (
	"math"
	"time"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// coupler is a Wago 750 coupler and its rail.
type coupler struct {
	cfg     modbus.Config
	item    int
	image   modbus.Image
	process Process

	outputs  []uint16
	watchdog watchdog
}

func newCoupler(cfg modbus.Config, p Process) *coupler {
	c := &coupler{cfg: cfg, item: 315, image: cfg.Rail.Image(), process: p, watchdog: newWatchdog()}
	if cfg.Endpoint.Kind == modbus.TCP {
		c.item = 362
	}
	c.outputs = make([]uint16, c.image.OutputRegisters())
	return c
}

// sense returns a fresh input image.
func (c *coupler) sense() []uint16 {
	values := make([]float64, len(c.cfg.Inputs))
	c.process.Sense(values)
	words := make([]uint16, c.image.InputRegisters())
	for i, t := range c.cfg.Inputs {
		register, bit := c.image.Locate(t)
		value := values[i]
		switch {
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
func (c *coupler) drive() {
	values := make([]float64, len(c.cfg.Outputs))
	for i, t := range c.cfg.Outputs {
		register, bit := c.image.Locate(t)
		word := c.outputs[register]
		if t.Area.IsBit() {
			values[i] = float64(word >> bit & 1)
		} else {
			values[i] = t.Scale(min(1, float64(word)/0x7FFF))
		}
	}
	c.process.Drive(values)
}

// advance lets time pass, and drops the outputs if the watchdog runs out.
func (c *coupler) advance(now time.Time) {
	if c.watchdog.expire(now) {
		clear(c.outputs)
		c.drive()
	}
}

func (c *coupler) powerOff() {
	c.watchdog = newWatchdog()
	clear(c.outputs)
	c.drive()
}
