package modbus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	mb "github.com/goburrow/modbus"
)

// unit is one device on a line, and sees to it that a reply belongs to its request.
//
// An RTU reply carries no serial number, and a quiet period after a timeout
// only guards against replies that are less late than it is long. But a device
// answers in order. So after any doubt the unit first sends a fence: a read of
// one bit, by a function code that no other request uses. Once that is granted
// or refused, no earlier reply is still to come.
//
// A fence also goes before the first request, where it exposes an echoing
// adapter before the echo of a write could pass for the reply.
type unit struct {
	line     *rtu
	timeout  time.Duration
	packager mb.Packager
	client   mb.Client

	inStep bool // every request so far has had its reply, or lies behind a fence
	fence  byte // the function code of the next fence
}

func newUnit(line *rtu, id uint8, timeout time.Duration) *unit {
	packager := mb.NewRTUClientHandler("")
	packager.SlaveId = id
	u := &unit{line: line, timeout: timeout, packager: packager, fence: mb.FuncCodeReadDiscreteInputs}
	u.client = mb.NewClient2(packager, u)
	return u
}

// Send is the transport of the library's client.
func (u *unit) Send(request []byte) ([]byte, error) {
	if !u.inStep {
		if err := u.sendFence(); err != nil {
			return nil, err
		}
	}
	reply, err := u.line.exchange(request, u.timeout)
	u.inStep = err == nil
	return reply, err
}

func (u *unit) sendFence() error {
	request, err := u.packager.Encode(&mb.ProtocolDataUnit{FunctionCode: u.fence, Data: pack(0, 1)})
	if err != nil {
		return err
	}
	if _, err := u.line.exchange(request, u.timeout); err != nil {
		return err
	}
	// That may have answered an earlier try at this fence. The replies to later tries must not pass for the next fence's.
	u.fence ^= mb.FuncCodeReadCoils ^ mb.FuncCodeReadDiscreteInputs
	return nil
}

// register reads one holding register.
func (u *unit) register(address uint16) (uint16, error) {
	data, err := u.client.ReadHoldingRegisters(address, 1)
	if err != nil {
		return 0, fmt.Errorf("read register 0x%04X: %w", address, err)
	}
	return unpack(data)[0], nil
}

func (u *unit) setRegister(address, value uint16) error {
	if _, err := u.client.WriteSingleRegister(address, value); err != nil {
		return fmt.Errorf("write register 0x%04X: %w", address, err)
	}
	return nil
}

// sendBlind writes registers with no fence and no wait for the reply, for a device that may hear but is not heard.
func (u *unit) sendBlind(address uint16, words []uint16) error {
	data := slices.Concat(pack(address, uint16(len(words))), []byte{byte(2 * len(words))}, pack(words...))
	request, err := u.packager.Encode(&mb.ProtocolDataUnit{FunctionCode: mb.FuncCodeWriteMultipleRegisters, Data: data})
	if err != nil {
		return err
	}
	u.inStep = false
	return u.line.send(request, time.Now().Add(u.timeout))
}

// refused reports whether err is the device's answer, with one of the exception codes.
func refused(err error, codes ...byte) bool {
	var exception *mb.ModbusError
	return errors.As(err, &exception) && slices.Contains(codes, exception.ExceptionCode)
}

func pack(words ...uint16) []byte {
	data := make([]byte, 0, 2*len(words))
	for _, word := range words {
		data = binary.BigEndian.AppendUint16(data, word)
	}
	return data
}

func unpack(data []byte) []uint16 {
	words := make([]uint16, len(data)/2)
	for i := range words {
		words[i] = binary.BigEndian.Uint16(data[2*i:])
	}
	return words
}
