package modbus

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

func newPTY(t *testing.T) (far, near *os.File, line Line) {
	far, near, err := pty.Open()
	must(t, err)
	t.Cleanup(func() {
		far.Close()
		near.Close()
	})
	return far, near, Line{Path: near.Name(), Baud: 115200}
}

func mustOpen(t *testing.T, line Line) Port {
	p, err := OpenSerial(line)
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func TestOneOwnerWhateverTheLink(t *testing.T) {
	_, near, line := newPTY(t)
	first := mustOpen(t, line)
	other := Line{Path: filepath.Join(t.TempDir(), "link"), Baud: 9600}
	must(t, os.Symlink(line.Path, other.Path))
	_, err := OpenSerial(other)
	wantIs(t, err, ErrLineBusy)

	settings, err := unix.IoctlGetTermios(int(near.Fd()), unix.TCGETS)
	must(t, err)
	if settings.Cflag&unix.CBAUD != unix.B115200 {
		t.Error("the refused open changed the owner's baud rate")
	}
	must(t, first.Close())
	mustOpen(t, other)
}

func TestBlockedWriteEndsAtItsDeadline(t *testing.T) {
	_, _, line := newPTY(t)
	wantIs(t, mustOpen(t, line).Write(make([]byte, 1<<20), time.Now().Add(20*ms)), os.ErrDeadlineExceeded)
}

func TestHangUpIsAnErrorAndNotATimeout(t *testing.T) {
	far, _, line := newPTY(t)
	p := mustOpen(t, line)
	far.Close()
	if _, err := p.Read(make([]byte, 1), time.Now().Add(5*time.Second)); err == nil {
		t.Error("the read did not fail")
	}
}

func TestHighDescriptorIsAnErrorAndNotAPanic(t *testing.T) {
	_, _, line := newPTY(t)
	for fd := 0; fd < 1024; {
		var err error
		if fd, err = unix.Open(os.DevNull, unix.O_CLOEXEC, 0); err != nil {
			t.Skipf("cannot open 1024 files: %v", err)
		}
		defer unix.Close(fd)
	}
	_, err := mustOpen(t, line).Read(make([]byte, 1), time.Now())
	wantError(t, err, "over 1023 files")
}

func TestOpenErrorsGiveARemedy(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "plain")
	must(t, os.WriteFile(plain, nil, 0o600))
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "tty"): "plug in the adapter",
		plain:                             "names a serial port",
	} {
		_, err := OpenSerial(Line{Path: path, Baud: 9600})
		wantError(t, err, want)
	}
}

func TestPortWithoutRS485SaysSoAndIsLeftFree(t *testing.T) {
	_, _, line := newPTY(t)
	line.RS485 = RS485On
	_, err := OpenSerial(line)
	wantError(t, err, "no RS-485 direction control")
	line.RS485 = RS485Off
	mustOpen(t, line)
}

func TestRS485KeepsTheBoardsSettingsAndChecksTheLevel(t *testing.T) {
	const terminated = 0x20
	board := rs485Settings{flags: terminated | 0b010, rest: [7]uint32{1, 2}}
	var canInvert bool
	kernel := func(request uintptr, s *rs485Settings) error {
		if request == unix.TIOCSRS485 {
			board = *s
			if !canInvert {
				board.flags = board.flags&^0b100 | 0b010
			}
		}
		*s = board
		return nil
	}
	must(t, RS485On.apply(kernel))
	wantError(t, RS485Inverted.apply(kernel), "cannot give RTS that level")
	canInvert = true
	must(t, RS485Inverted.apply(kernel))
	want := (rs485Settings{terminated | 0b101, [7]uint32{1, 2}})
	if board != want {
		t.Errorf("the port has %v, want %v", board, want)
	}
}
