package modbus

import (
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// WagoConfig is a Config of ProfileWago on a serial line.
type WagoConfig struct {
	Line              Line
	Echo              bool
	Unit              uint8
	Timeout, Watchdog time.Duration
	Rail              Rail
	Inputs, Outputs   []fieldbus.Tag
}

// Config returns the general form.
func (c WagoConfig) Config() Config {
	return Config{Endpoint: Endpoint{Line: c.Line}, Echo: c.Echo, Unit: c.Unit, Timeout: c.Timeout, Profile: ProfileWago, Watchdog: c.Watchdog, Rail: c.Rail, Inputs: c.Inputs, Outputs: c.Outputs}
}

// Validate is that of Config.
func (c WagoConfig) Validate() error { return c.Config().Validate() }

// Plan is that of Config.
func (c WagoConfig) Plan() Plan { return c.Config().Plan() }

// NewWago makes a bus of one coupler.
func NewWago(c WagoConfig) (*Wago, error) {
	b, err := NewBus(c.Config())
	if err != nil {
		return nil, err
	}
	return b.devices[0].(*Wago), nil
}

// Close closes the coupler's bus.
func (w *Wago) Close() error { return w.unit.bus.Close() }

// ParseURL returns the line of an endpoint.
func ParseURL(text string) (Line, error) {
	e, err := ParseEndpoint(text)
	return e.Line, err
}

// Check reports whether the rail has a channel at the tag's address.
func (r Rail) Check(t fieldbus.Tag) error {
	if err := r.Image().check(t); err != nil {
		return &fieldbus.TagError{Tag: t.Name, Err: err}
	}
	return nil
}
