// Package fieldbus names the signals of a plant, free of any I/O.
//
// A tag is one signal at one place in a device. Its raw value is the bits that
// cross the wire, its number is what they spell, and its scaled value is in the
// plant's units. A sample is one reading of an input tag, and its quality says
// whether it may be used. The drivers are in the packages below this one.
package fieldbus
