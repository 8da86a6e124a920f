// Package modbus drives field devices over Modbus RTU.
//
// A line is one serial port and the wire behind it, and a unit is one device on
// a line. A coupler is the unit at the head of a Wago 750 rail of modules. It
// lays their channels out in two images, one of inputs and one of outputs, and
// its watchdog drops the outputs when writes stop.
//
// The layers, from the wire up: a port moves bytes, rtu moves frames, a unit
// pairs each request with its own reply, and [Wago] turns images into samples
// and keeps the watchdog armed.
package modbus

import "errors"

var (
	// ErrLineBusy says that another process holds the serial port. Nothing was sent.
	ErrLineBusy = errors.New("another process holds the line")

	// ErrWrongRail says that the coupler's modules are not the configured ones,
	// so that no address can be trusted. It lasts until a person mends one or the other.
	ErrWrongRail = errors.New("the coupler's rail is not the site's")
)
