package modbus

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// RS485 says whether the kernel turns the transceiver round with RTS.
type RS485 uint8

// The kinds of direction control.
const (
	RS485Off      RS485 = iota // the port is left as it is, which suits an adapter that turns round by itself
	RS485On                    // RTS is on while sending
	RS485Inverted              // RTS is off while sending
)

var rs485Names = []string{"false", "true", "inverted"}

// rs485Settings is struct serial_rs485 of linux/serial.h.
type rs485Settings struct {
	flags uint32
	rest  [7]uint32 // the delays around sending, and padding
}

const (
	rs485Enabled = 1 << iota
	rtsOnSend
	rtsAfterSend
)

// apply keeps what the board has set besides, such as its delays and its termination.
func (r RS485) apply(ioctl func(request uintptr, s *rs485Settings) error) error {
	if r == RS485Off {
		return nil
	}
	const mask = rs485Enabled | rtsOnSend | rtsAfterSend
	want := [...]uint32{RS485On: rs485Enabled | rtsOnSend, RS485Inverted: rs485Enabled | rtsAfterSend}[r]
	var s rs485Settings
	err := ioctl(unix.TIOCGRS485, &s)
	if err == nil {
		s.flags = s.flags&^mask | want
		err = ioctl(unix.TIOCSRS485, &s)
	}
	if err != nil {
		return fmt.Errorf("the port has no RS-485 direction control (%w); "+
			"leave out rs485 if the adapter turns round by itself, as USB ones do", err)
	}
	// The kernel does not refuse a level that the driver lacks: it takes the other, and hands that back.
	if s.flags&mask != want {
		return errors.New("the port's driver cannot give RTS that level while sending; " +
			"try the other of rs485=true and rs485=inverted")
	}
	return nil
}

func ioctlRS485(fd int, request uintptr, s *rs485Settings) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(s)))
	if errno != 0 {
		return errno
	}
	return nil
}
