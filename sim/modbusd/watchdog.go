package modbusd

import "time"

// The watchdog's registers. Those up to lastWatchdogRegister stay in reach after an expiry.
const (
	timeRegister         = 0x1000
	feedersRegister      = 0x1001
	triggerRegister      = 0x1003
	statusRegister       = 0x1006
	stopRegister         = 0x1008
	lastWatchdogRegister = 0x100B
)

const (
	off uint16 = iota
	running
	expired
)

type watchdog struct {
	registers map[uint16]uint16
	fedAt     time.Time
}

func newWatchdog() watchdog {
	return watchdog{registers: map[uint16]uint16{
		timeRegister:    100,
		feedersRegister: 0xFFFF,
		triggerRegister: 0,
		statusRegister:  off,
		stopRegister:    0,
	}}
}

func (w *watchdog) is(status uint16) bool { return w.registers[statusRegister] == status }

// expire reports whether the watchdog has just run out.
func (w *watchdog) expire(now time.Time) bool {
	limit := time.Duration(w.registers[timeRegister]) * 100 * time.Millisecond
	if !w.is(running) || now.Sub(w.fedAt) < limit {
		return false
	}
	w.registers[statusRegister] = expired
	return true
}

// feed notes a request that was granted.
func (w *watchdog) feed(function byte, now time.Time) {
	if w.registers[feedersRegister]>>(function-1)&1 != 0 {
		w.fedAt = now
	}
}

func (w *watchdog) set(register, value uint16, now time.Time) exception {
	last := w.registers[register]
	switch register {
	case timeRegister, feedersRegister:
		if w.is(running) {
			return illegalValue
		}
	case triggerRegister:
		if value != 0 && value != last {
			w.registers[statusRegister], w.fedAt = running, now
		}
	case stopRegister:
		if last == 0x55AA && value == 0xAA55 {
			w.registers[statusRegister] = off
		}
	default:
		return illegalAddress
	}
	w.registers[register] = value
	return granted
}
