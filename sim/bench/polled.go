package bench

import (
	"slices"
	"time"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/plant"
)

// headStart is how long before a controller's next scan a plant that is cut off steps by itself.
// If that scan's read does arrive, it is the first since the step, and so causes no second one.
const headStart = 100 * time.Millisecond

// polledClock is the plant's clock when a controller in another process sets the pace by reading.
//
// A scan polls each device once, in any order. So a new scan has begun when a device is polled
// for the second time since the plant last stepped.
type polledClock struct {
	periods int
	polled  []bool    // by device, since the latest step
	overdue time.Time // on the wall clock: when a plant that is cut off steps by itself
}

func (c *polledClock) step() {
	c.periods++
	clear(c.polled)
}

// Poll notes that a scan has begun to read the device.
func (f face) Poll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := &f.polled
	if c.periods == 0 || c.polled[f.index] {
		c.step()
	}
	c.polled[f.index] = true
	c.overdue = time.Now().Add(site.Period - headStart)
}

// polledTime is the plant's clock in lockstep. The caller holds the lock.
//
// A fault in a device can keep every read from arriving, and it lasts for so many plant seconds.
// Then the plant goes on in real time, as the controller does, or the fault would never end.
func (b *Bench) polledTime() float64 {
	c := &b.polled
	if b.deviceFault() && time.Now().After(c.overdue) {
		c.step()
		c.overdue = time.Now().Add(site.Period)
	}
	return float64(c.periods) * plant.Period
}

// deviceFault reports whether a fault is in force on any device.
func (b *Bench) deviceFault() bool {
	return slices.ContainsFunc(b.faults, func(f Fault) bool {
		_, active := b.active(f.Kind, f.Target)
		return active && slices.ContainsFunc(b.site.Devices, func(d site.Device) bool { return d.Name == f.Target })
	})
}

// now is the time by which the devices and the operator judge whether the controller is alive.
// In lockstep it is the plant's. The caller holds the lock.
func (b *Bench) now() time.Time {
	if !b.options.Polled {
		return time.Now()
	}
	return time.Unix(0, 0).Add(time.Duration(b.process.Time() * float64(time.Second)))
}

func (b *Bench) since(t time.Time) time.Duration { return b.now().Sub(t) }

// Now implements modbusd.Lockstep.
func (f face) Now() time.Time {
	f.catchUp()
	defer f.mu.Unlock()
	return f.now()
}
