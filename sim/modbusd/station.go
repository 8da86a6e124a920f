package modbusd

import (
	"sync/atomic"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/sim/fault"
)

// device is the memory and the habits of a profile.
type device interface {
	// carryOut returns the data of a read.
	carryOut(r request, now time.Time) ([]byte, exception)
	// advance lets time pass.
	advance(now time.Time)
	// powerOff drops the outputs, and leaves the device as it will be at power-up.
	powerOff()
}

// station is a device and what befalls it.
type station struct {
	id      byte
	device  device
	suffers fault.Active

	off   bool
	boots atomic.Int32 // since the first
}

func newStation(u Unit) *station {
	st := &station{id: u.Config.Unit, suffers: u.Faults}
	if st.suffers == nil {
		st.suffers = func(fault.Kind) bool { return false }
	}
	if u.Config.Profile == modbus.ProfileWago {
		st.device = newCoupler(u.Config, u.Process)
	} else {
		st.device = newGeneric(u.Config, u.Process)
	}
	return st
}

func (st *station) advance(now time.Time) {
	off := st.suffers(fault.Reboot)
	switch {
	case off && !st.off:
		st.device.powerOff()
	case !off && st.off:
		st.boots.Add(1)
	}
	st.off = off
	st.device.advance(now)
}

// answer carries out a request and returns the reply, or nil if the request is lost.
func (st *station) answer(pdu *mb.ProtocolDataUnit, now time.Time) *mb.ProtocolDataUnit {
	if st.advance(now); st.off || st.suffers(fault.Silence) {
		return nil
	}
	var data []byte
	r, refusal := parseRequest(pdu)
	if refusal == granted {
		data, refusal = st.device.carryOut(r, now)
	}
	switch {
	case refusal != granted:
		return refusal.reply(pdu)
	case r.data != nil:
		return &mb.ProtocolDataUnit{FunctionCode: r.function, Data: pdu.Data[:4]}
	}
	return &mb.ProtocolDataUnit{FunctionCode: r.function, Data: append([]byte{byte(len(data))}, data...)}
}
