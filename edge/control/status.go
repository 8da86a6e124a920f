package control

import (
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
)

// Code is the number by which a PLC knows why the controller tripped. PLC programs hold these, so they never change.
type Code int

// The codes.
const (
	NoTrip         Code = 0
	ShutDown       Code = 1
	ScanStalled    Code = 2
	OutputsDropped Code = 3
	BusFailed      Code = 4
	SignalLost     Code = 5
	DriveDisagrees Code = 6
	TimedOut       Code = 7
	NoSafeAction   Code = 8
	CircuitChanged Code = 9
	FirstInterlock Code = 101 // and upwards, in the order of Config.Interlocks
)

// cause is a reason for a trip or a refusal. The zero value is none.
type cause struct {
	code Code
	text string
}

func causef(code Code, format string, args ...any) cause {
	return cause{code, fmt.Sprintf(format, args...)}
}

// Status is what the controller tells a PLC. It moves nothing.
type Status struct {
	Ready bool // a run would start if the request came on now
	State int  // 1 stopped, 2 starting, 3 running, 4 stopping, 5 tripped; a PLC sees 0 when there is no controller
	Cause Code // the first cause, while tripped
}

// Status describes the controller after the scan that it has just decided.
func (c *Controller) Status(scan *audit.Scan) Status {
	return Status{
		Ready: c.State == audit.Stopped && c.Armed && c.refusal(scan) == "",
		State: 1 + slices.Index([]audit.State{audit.Stopped, audit.Starting, audit.Running, audit.Stopping, audit.Tripped}, c.State),
		Cause: c.Trip,
	}
}
