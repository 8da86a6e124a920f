package modbus

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/fieldbus"
)

// Module is one I/O module, as the word by which a coupler lists it:
// the item number of an analog module, or the size and direction of a digital one.
type Module uint16

const (
	digital       Module = 0x8000 // the size in bits follows in bits 8 to 14
	digitalInput  Module = 1
	digitalOutput Module = 2
	digitalUnused Module = 0x00FC // bits with no stated meaning
)

// The signals of the channels.
const (
	liveZero = "4-20 mA"
	current  = "0-20 mA"
	voltage  = "0-10 V"
	onOff    = "on/off"
)

// channels is what one module adds to a rail.
type channels struct {
	count  int
	area   fieldbus.Area
	signal string
}

// modules holds the modules that the driver can scale. The analog ones are those with
// unsigned 12-bit values; signed, 16-bit and temperature modules code theirs differently.
var modules = map[Module]channels{
	452: {2, fieldbus.InputWord, current},
	453: {4, fieldbus.InputWord, current},
	454: {2, fieldbus.InputWord, liveZero},
	455: {4, fieldbus.InputWord, liveZero},
	459: {4, fieldbus.InputWord, voltage},
	466: {2, fieldbus.InputWord, liveZero},
	468: {4, fieldbus.InputWord, voltage},
	550: {2, fieldbus.OutputWord, voltage},
	552: {2, fieldbus.OutputWord, current},
	554: {2, fieldbus.OutputWord, liveZero},
	555: {4, fieldbus.OutputWord, liveZero},
	559: {4, fieldbus.OutputWord, voltage},

	digital | 2<<8 | digitalInput:   {2, fieldbus.InputBit, onOff},
	digital | 4<<8 | digitalInput:   {4, fieldbus.InputBit, onOff},
	digital | 8<<8 | digitalInput:   {8, fieldbus.InputBit, onOff},
	digital | 16<<8 | digitalInput:  {16, fieldbus.InputBit, onOff},
	digital | 2<<8 | digitalOutput:  {2, fieldbus.OutputBit, onOff},
	digital | 4<<8 | digitalOutput:  {4, fieldbus.OutputBit, onOff},
	digital | 8<<8 | digitalOutput:  {8, fieldbus.OutputBit, onOff},
	digital | 16<<8 | digitalOutput: {16, fieldbus.OutputBit, onOff},
}

// ParseModule reads an analog module's item number, such as "750-455",
// or a digital module's size and direction, such as "4DI" or "8DO".
func ParseModule(name string) (Module, error) {
	for m := range modules {
		if strings.EqualFold(name, m.String()) {
			return m, nil
		}
	}
	return 0, unknownModule(name)
}

func unknownModule(name string) error {
	known := Rail(slices.Sorted(maps.Keys(modules)))
	return fmt.Errorf("unknown module %q; "+
		"name a digital module by its size, leave out supply and end modules, and use one of %v", name, known)
}

func (m Module) String() string {
	if m&digital == 0 {
		return fmt.Sprintf("750-%d", uint16(m))
	}
	return fmt.Sprintf("%dD%s", uint16(m>>8&0x7F), [...]string{"", "I", "O", "IO"}[m&3])
}

// Rail is a coupler's modules, from the coupler outwards.
type Rail []Module

func (r Rail) String() string {
	if len(r) == 0 {
		return "no modules"
	}
	names := make([]string, len(r))
	for i, m := range r {
		names[i] = m.String()
	}
	return strings.Join(names, ", ")
}

// railOf reads a coupler's list: its own entry, then the modules up to a zero.
func railOf(list []byte) Rail {
	var rail Rail
	for _, word := range unpack(list)[1:] {
		m := Module(word)
		if m == 0 {
			break
		}
		if m&digital != 0 {
			m &^= digitalUnused
		}
		rail = append(rail, m)
	}
	return rail
}

// Channel is one signal of a module.
type Channel struct {
	Slot    int // the module's place on the rail, from 1
	Module  Module
	Area    fieldbus.Area
	Address uint16
	Signal  string // "4-20 mA", "0-20 mA", "0-10 V", "on/off" or "unknown"
}

// Channels lists the rail's channels in order.
//
// An unknown module gets one entry with no Area. So does each later module of its
// sort, analog or digital, since the unknown one has moved their addresses.
func (r Rail) Channels() []Channel {
	var list []Channel
	next := map[fieldbus.Area]uint16{}
	afterUnknown := map[Module]bool{}
	for i, m := range r {
		has, known := modules[m]
		c := Channel{Slot: i + 1, Module: m, Signal: cmp.Or(has.signal, "unknown")}
		kind := m & digital
		if !known || afterUnknown[kind] {
			list = append(list, c)
			afterUnknown[kind] = true
			continue
		}
		for range has.count {
			c.Area = has.area
			c.Address = next[has.area]
			list = append(list, c)
			next[has.area]++
		}
	}
	return list
}

// Image counts the channels in each area. On the wire the analog words
// come first, and the bits are packed into the words after them.
type Image struct {
	InputWords, InputBits   int
	OutputWords, OutputBits int
}

// InputRegisters returns the length of the whole input image, packed bits included.
func (im Image) InputRegisters() int { return im.InputWords + (im.InputBits+15)/16 }

// OutputRegisters returns the length of the whole output image, packed bits included.
func (im Image) OutputRegisters() int { return im.OutputWords + (im.OutputBits+15)/16 }

// Locate returns the register of its image that holds a tag and, for a bit, its place in that register.
func (im Image) Locate(t fieldbus.Tag) (register, bit int) {
	address := int(t.Address)
	switch t.Area {
	case fieldbus.InputBit:
		return im.InputWords + address/16, address % 16
	case fieldbus.OutputBit:
		return im.OutputWords + address/16, address % 16
	default:
		return address, 0
	}
}

// Image returns the sum of the modules' channels.
func (r Rail) Image() Image {
	var im Image
	for _, m := range r {
		has := modules[m]
		switch has.area {
		case fieldbus.InputWord:
			im.InputWords += has.count
		case fieldbus.InputBit:
			im.InputBits += has.count
		case fieldbus.OutputWord:
			im.OutputWords += has.count
		case fieldbus.OutputBit:
			im.OutputBits += has.count
		}
	}
	return im
}

// check reports whether the rail has a channel at the tag's address.
func (im Image) check(t fieldbus.Tag) error {
	address := int(t.Address)
	var count, registers int
	var packed fieldbus.Area
	switch t.Area {
	case fieldbus.InputWord:
		count = im.InputWords
		registers = im.InputRegisters()
		packed = fieldbus.InputBit
	case fieldbus.OutputWord:
		count = im.OutputWords
		registers = im.OutputRegisters()
		packed = fieldbus.OutputBit
	case fieldbus.InputBit:
		count = im.InputBits
	case fieldbus.OutputBit:
		count = im.OutputBits
	default:
		return fmt.Errorf("a Wago rail has no area %q; use input-word, input-bit, output-word or output-bit", t.Area)
	}
	switch {
	case address < count:
		return nil
	case address < registers:
		return fmt.Errorf("%s %d holds the packed digital channels; address each of those as an %s",
			t.Area, address, packed)
	case count == 0:
		return fmt.Errorf("the rail has no %s; add the module to rail, or correct the area", t.Area)
	}
	return fmt.Errorf("the rail has no %s %d; use 0 to %d (addresses count from 0), or add the module to rail",
		t.Area, address, count-1)
}
