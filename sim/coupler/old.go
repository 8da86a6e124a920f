// Package coupler serves one Wago coupler on a pseudo-terminal.
package coupler

import (
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/sim/modbusd"
)

// Coupler is a coupler that is not served yet.
type Coupler modbusd.Unit

// New returns a coupler in front of a process.
func New(cfg modbus.WagoConfig, p modbusd.Process) *Coupler {
	return &Coupler{Config: cfg.Config(), Process: p}
}

// ListenPTY links a pseudo-terminal.
func (c *Coupler) ListenPTY(link string) (*modbusd.Server, error) {
	c.Config.Endpoint.Line.Path = link
	return modbusd.Listen(modbusd.Unit(*c))
}
