package modbus

import (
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
)

// modules holds the modules that the driver can scale. The analog ones are those with
// unsigned 12-bit values; signed, 16-bit and temperature modules code theirs differently.
var modules = map[Module]Image{
	452: {InputWords: 2},  // 0-20 mA
	453: {InputWords: 4},  // 0-20 mA
	454: {InputWords: 2},  // 4-20 mA
	455: {InputWords: 4},  // 4-20 mA
	459: {InputWords: 4},  // 0-10 V
	466: {InputWords: 2},  // 4-20 mA
	468: {InputWords: 4},  // 0-10 V
	550: {OutputWords: 2}, // 0-10 V
	552: {OutputWords: 2}, // 0-20 mA
	554: {OutputWords: 2}, // 4-20 mA
	555: {OutputWords: 4}, // 4-20 mA
	559: {OutputWords: 4}, // 0-10 V

	digital | 2<<8 | digitalInput:   {InputBits: 2},
	digital | 4<<8 | digitalInput:   {InputBits: 4},
	digital | 8<<8 | digitalInput:   {InputBits: 8},
	digital | 16<<8 | digitalInput:  {InputBits: 16},
	digital | 2<<8 | digitalOutput:  {OutputBits: 2},
	digital | 4<<8 | digitalOutput:  {OutputBits: 4},
	digital | 8<<8 | digitalOutput:  {OutputBits: 8},
	digital | 16<<8 | digitalOutput: {OutputBits: 16},
}

// ParseModule reads an analog module's item number, such as "750-455",
// or a digital module's size and direction, such as "4DI" or "8DO".
func ParseModule(name string) (Module, error) {
	known := Rail(slices.Sorted(maps.Keys(modules)))
	for _, m := range known {
		if strings.EqualFold(name, m.String()) {
			return m, nil
		}
	}
	return 0, fmt.Errorf("unknown module %q; name a digital module by its size, leave out supply and end modules, and use one of %v", name, known)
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
	var sum Image
	for _, m := range r {
		im := modules[m]
		sum.InputWords += im.InputWords
		sum.InputBits += im.InputBits
		sum.OutputWords += im.OutputWords
		sum.OutputBits += im.OutputBits
	}
	return sum
}

// Check reports whether the rail has a channel at the tag's address.
func (r Rail) Check(t fieldbus.Tag) error {
	im, address := r.Image(), int(t.Address)
	var channels, registers int
	var packed fieldbus.Area
	switch t.Area {
	case fieldbus.InputWord:
		channels, registers, packed = im.InputWords, im.InputRegisters(), fieldbus.InputBit
	case fieldbus.OutputWord:
		channels, registers, packed = im.OutputWords, im.OutputRegisters(), fieldbus.OutputBit
	case fieldbus.InputBit:
		channels = im.InputBits
	case fieldbus.OutputBit:
		channels = im.OutputBits
	default:
		return fmt.Errorf("tag %s: unknown area %q; use input-word, input-bit, output-word or output-bit", t.Name, t.Area)
	}
	switch {
	case address < channels:
		return nil
	case address < registers:
		return fmt.Errorf("tag %s: %s %d holds the packed digital channels; address each of those as an %s", t.Name, t.Area, address, packed)
	case channels == 0:
		return fmt.Errorf("tag %s: the rail has no %s; add the module to rail, or correct the area", t.Name, t.Area)
	}
	return fmt.Errorf("tag %s: the rail has no %s %d; use 0 to %d (addresses count from 0), or add the module to rail", t.Name, t.Area, address, channels-1)
}
