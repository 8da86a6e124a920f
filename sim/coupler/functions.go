package coupler

import (
	"encoding/binary"
	"time"

	mb "github.com/goburrow/modbus"
)

// exception is a Modbus exception code.
type exception byte

const (
	granted exception = iota
	illegalFunction
	illegalAddress
	illegalValue
	deviceFailure
)

const (
	readBack   = 0x0200 // where the outputs appear a second time, as words and as bits
	itemNumber = 315    // the RS-485 coupler
)

// request is the body of any function that the coupler has.
type request struct {
	function       byte
	address, count int
	data           []byte // of a write, coded as for several bits or registers
}

// maxCount holds the functions that the coupler has, and how much each may carry.
var maxCount = map[byte]int{
	mb.FuncCodeReadCoils:              2000,
	mb.FuncCodeReadDiscreteInputs:     2000,
	mb.FuncCodeReadHoldingRegisters:   125,
	mb.FuncCodeReadInputRegisters:     125,
	mb.FuncCodeWriteSingleCoil:        1,
	mb.FuncCodeWriteSingleRegister:    1,
	mb.FuncCodeWriteMultipleCoils:     1968,
	mb.FuncCodeWriteMultipleRegisters: 123,
}

func parseRequest(pdu *mb.ProtocolDataUnit) (request, exception) {
	r, body := request{function: pdu.FunctionCode}, pdu.Data
	if maxCount[r.function] == 0 {
		return r, illegalFunction
	}
	if len(body) < 4 {
		return r, illegalValue
	}
	r.address, r.count = int(binary.BigEndian.Uint16(body)), int(binary.BigEndian.Uint16(body[2:]))
	valid := len(body) == 4
	switch r.function {
	case mb.FuncCodeWriteSingleCoil:
		valid = valid && (r.count == 0 || r.count == 0xFF00)
		r.count, r.data = 1, body[2:]
	case mb.FuncCodeWriteSingleRegister:
		r.count, r.data = 1, body[2:]
	case mb.FuncCodeWriteMultipleCoils, mb.FuncCodeWriteMultipleRegisters:
		size := 2 * r.count
		if r.function == mb.FuncCodeWriteMultipleCoils {
			size = (r.count + 7) / 8
		}
		if valid = len(body) == 5+size && int(body[4]) == size; valid {
			r.data = body[5:]
		}
	}
	if !valid || r.count < 1 || r.count > maxCount[r.function] {
		return r, illegalValue
	}
	return r, granted
}

// answer carries out a request and returns the reply.
func (c *Coupler) answer(pdu *mb.ProtocolDataUnit, now time.Time) *mb.ProtocolDataUnit {
	c.advance(now)
	c.mu.Lock()
	defer c.mu.Unlock()
	var data []byte
	r, refusal := parseRequest(pdu)
	if refusal == granted {
		data, refusal = c.carryOut(r, now)
	}
	if refusal != granted {
		return &mb.ProtocolDataUnit{FunctionCode: r.function | 0x80, Data: []byte{byte(refusal)}}
	}
	c.watchdog.feed(r.function, now)
	if r.data != nil {
		return &mb.ProtocolDataUnit{FunctionCode: r.function, Data: pdu.Data[:4]}
	}
	return &mb.ProtocolDataUnit{FunctionCode: r.function, Data: append([]byte{byte(len(data))}, data...)}
}

func (c *Coupler) carryOut(r request, now time.Time) ([]byte, exception) {
	if c.watchdog.is(expired) && (r.address < timeRegister || r.address > lastWatchdogRegister) {
		return nil, deviceFailure
	}
	switch r.function {
	case mb.FuncCodeReadCoils, mb.FuncCodeReadDiscreteInputs:
		return c.readBits(r)
	case mb.FuncCodeReadHoldingRegisters, mb.FuncCodeReadInputRegisters:
		return c.readWords(r)
	case mb.FuncCodeWriteSingleCoil, mb.FuncCodeWriteMultipleCoils:
		return nil, c.writeBits(r)
	}
	if r.address >= timeRegister && r.count == 1 {
		return nil, c.watchdog.set(uint16(r.address), binary.BigEndian.Uint16(r.data), now)
	}
	return nil, c.writeWords(r)
}

// inOutputs returns the place in the output image of a request for either of its two addresses.
func (r request) inOutputs(size int) (first int, fits bool) {
	first = r.address
	if first >= readBack {
		first -= readBack
	}
	return first, first+r.count <= size
}

func (c *Coupler) readBits(r request) ([]byte, exception) {
	var packed []uint16
	first, fits := r.inOutputs(c.image.OutputBits)
	switch {
	case r.address >= readBack && fits:
		packed = c.outputs[c.image.OutputWords:]
	case r.address < readBack && r.address+r.count <= c.image.InputBits:
		packed = c.sense()[c.image.InputWords:]
	default:
		return nil, illegalAddress
	}
	data := make([]byte, (r.count+7)/8)
	for i := range r.count {
		n := first + i
		data[i/8] |= byte(packed[n/16]>>(n%16)&1) << (i % 8)
	}
	return data, granted
}

func (c *Coupler) readWords(r request) ([]byte, exception) {
	words := c.special(uint16(r.address))
	first, fits := r.inOutputs(len(c.outputs))
	switch {
	case r.count <= len(words):
	case r.address >= readBack && fits:
		words = c.outputs[first:]
	case r.address+r.count <= c.image.InputRegisters():
		words = c.sense()[r.address:]
	default:
		return nil, illegalAddress
	}
	var data []byte
	for _, word := range words[:r.count] {
		data = binary.BigEndian.AppendUint16(data, word)
	}
	return data, granted
}

// special returns what lies at an address outside the images. These are not flat memory: a read cannot run on into the next.
func (c *Coupler) special(address uint16) []uint16 {
	if value, ok := c.watchdog.registers[address]; ok {
		return []uint16{value}
	}
	if address == 0x2030 {
		list := []uint16{itemNumber}
		for _, m := range c.cfg.Rail {
			list = append(list, uint16(m))
		}
		return append(list, make([]uint16, max(0, 65-len(list)))...)
	}
	if value, ok := map[uint16]int{
		0x1022: 16 * c.image.OutputWords,
		0x1023: 16 * c.image.InputWords,
		0x1024: c.image.OutputBits,
		0x1025: c.image.InputBits,
		0x2002: 0x1234,
		0x2011: 750,
		0x2012: itemNumber,
	}[address]; ok {
		return []uint16{uint16(value)}
	}
	return nil
}

func (c *Coupler) writeBits(r request) exception {
	first, fits := r.inOutputs(c.image.OutputBits)
	if !fits {
		return illegalAddress
	}
	packed := c.outputs[c.image.OutputWords:]
	for i := range r.count {
		n := first + i
		packed[n/16] = packed[n/16]&^(1<<(n%16)) | uint16(r.data[i/8]>>(i%8)&1)<<(n%16)
	}
	c.drive()
	return granted
}

func (c *Coupler) writeWords(r request) exception {
	first, fits := r.inOutputs(len(c.outputs))
	if !fits {
		return illegalAddress
	}
	for i := range r.count {
		c.outputs[first+i] = binary.BigEndian.Uint16(r.data[2*i:])
	}
	c.drive()
	return granted
}
