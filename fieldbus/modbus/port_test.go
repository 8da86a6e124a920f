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

func mustOpen(t *testing.T, line Line) port {
	p, err := openSerial(line)
	must(t, err)
	t.Cleanup(func() { _ = p.close() })
	return p
}

func TestOneOwnerWhateverTheLink(t *testing.T) {
	_, near, line := newPTY(t)
	first := mustOpen(t, line)
	other := Line{Path: filepath.Join(t.TempDir(), "link"), Baud: 9600}
	must(t, os.Symlink(line.Path, other.Path))
	_, err := openSerial(other)
	wantIs(t, err, ErrLineBusy)

	settings, err := unix.IoctlGetTermios(int(near.Fd()), unix.TCGETS)
	must(t, err)
	if settings.Cflag&unix.CBAUD != unix.B115200 {
		t.Error("the refused open changed the owner's baud rate")
	}
	must(t, first.close())
	mustOpen(t, other)
}

func TestBlockedWriteEndsAtItsDeadline(t *testing.T) {
	_, _, line := newPTY(t)
	wantIs(t, mustOpen(t, line).write(make([]byte, 1<<20), time.Now().Add(20*ms)), os.ErrDeadlineExceeded)
}

func TestHangUpIsAnErrorAndNotATimeout(t *testing.T) {
	far, _, line := newPTY(t)
	p := mustOpen(t, line)
	far.Close()
	if _, err := p.read(make([]byte, 1), time.Now().Add(5*time.Second)); err == nil {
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
	_, err := mustOpen(t, line).read(make([]byte, 1), time.Now())
	wantError(t, err, "over 1023 files")
}

func TestOpenErrorsGiveARemedy(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "plain")
	must(t, os.WriteFile(plain, nil, 0o600))
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "tty"): "plug in the adapter",
		plain:                             "names a serial port",
	} {
		_, err := openSerial(Line{Path: path, Baud: 9600})
		wantError(t, err, want)
	}
}
