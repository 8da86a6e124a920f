// Package fault names what can go wrong in a simulation, and says when it does.
package fault

// Kind is a kind of fault, as a scenario file spells it.
type Kind string

// Wire faults, whose target is a device.
const (
	Silence Kind = "silence" // requests are lost, and a connection stays open
	Late    Kind = "late"    // replies come 0.6 s of wall time late
	Replug  Kind = "replug"  // the port or the connection goes away, and returns
	Reboot  Kind = "reboot"  // as Silence, and then the device is as after power-up

	// Only where frames are those of Modbus RTU.
	CRC     Kind = "crc"     // replies have a bad checksum
	Split   Kind = "split"   // replies come in two pieces
	Foreign Kind = "foreign" // another unit's frame comes first
	Echo    Kind = "echo"    // requests are handed back
)

// Active reports whether a kind of fault is in force on one target. It is safe for concurrent use, and quick.
type Active func(Kind) bool
