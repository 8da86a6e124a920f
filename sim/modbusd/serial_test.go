package modbusd

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

func TestOnlyOurIntactRequestsAreAnsweredAndNoFasterThanTheWire(t *testing.T) {
	cfg := testConfig(t)
	cfg.Endpoint.Line.Baud = 2400
	serve(t, newPlant().behind(cfg))
	tty, err := os.OpenFile(cfg.Endpoint.Line.Path, os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer tty.Close()
	ask := func(wait time.Duration, requests ...byte) ([]byte, error) {
		_, err := tty.Write(requests)
		must(t, err)
		must(t, tty.SetReadDeadline(time.Now().Add(wait)))
		reply := make([]byte, 7)
		_, err = io.ReadFull(tty, reply)
		return reply, err
	}
	start := time.Now()
	reply, err := ask(patience,
		2, 3, 0, 0, 0, 1, 0x84, 0x39, // for another unit
		1, 3, 0, 1, 0, 1, 0xD5, 0xCA)
	want := []byte{1, 3, 2, 0, 0, 0xB8, 0x44}
	if err != nil || !bytes.Equal(reply, want) {
		t.Fatalf("got % x (%v), want % x", reply, err, want)
	}
	took, least := time.Since(start), 84*time.Millisecond
	if took < least { // 15 bytes and a gap of 3.5
		t.Errorf("answered after %v, where a wire needs %v", took, least)
	}
	_, err = ask(150*time.Millisecond, 1, 3, 0, 1, 0, 1, 0xD5, 0xCB)
	wantIs(t, err, os.ErrDeadlineExceeded)
}

func TestServeEndsWithItsContextAndCloseLeavesNothing(t *testing.T) {
	cfg := testConfig(t)
	port, err := Listen(newPlant().behind(cfg))
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	must(t, port.Serve(ctx))
	must(t, port.Close())
	must(t, port.Close())
	left, _ := os.ReadDir(filepath.Dir(cfg.Endpoint.Line.Path))
	if len(left) != 0 {
		t.Errorf("left %v", left)
	}
}

// dieWithLiveTarget leaves what a killed simulator does once its pty's number is in use again.
func dieWithLiveTarget(t *testing.T, path string) {
	l, err := claimLink(path)
	must(t, err)
	must(t, l.point(t.TempDir()))
	must(t, l.lock.Close())
}

func TestWhatALinkMayReplace(t *testing.T) {
	for name, c := range map[string]struct {
		occupy  func(t *testing.T, path string)
		refusal string
	}{
		"dangling link":  {func(t *testing.T, path string) { must(t, os.Symlink("gone", path)) }, ""},
		"dead simulator": {dieWithLiveTarget, ""},
		"file":           {func(t *testing.T, path string) { must(t, os.WriteFile(path, nil, 0o600)) }, "is there already"},
		"live link":      {func(t *testing.T, path string) { must(t, os.Symlink(t.TempDir(), path)) }, "may be in use"},
		"live link after a dead simulator": {func(t *testing.T, path string) {
			dieWithLiveTarget(t, path)
			must(t, os.Remove(path))
			must(t, os.Symlink(t.TempDir(), path))
		}, "may be in use"},
		"live simulator": {func(t *testing.T, path string) {
			cfg := testConfig(t)
			cfg.Endpoint.Line.Path = path
			serve(t, newPlant().behind(cfg))
		}, "another simulator"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := testConfig(t)
			c.occupy(t, cfg.Endpoint.Line.Path)
			if c.refusal == "" {
				must(t, scan(driver(t, serve(t, newPlant().behind(cfg)), cfg)))
				return
			}
			before, _ := os.Lstat(cfg.Endpoint.Line.Path)
			_, err := Listen(newPlant().behind(cfg))
			if err == nil || !strings.Contains(err.Error(), c.refusal) || !strings.Contains(err.Error(), "an unused path") {
				t.Errorf("got error %v, want %q and a remedy", err, c.refusal)
			}
			after, _ := os.Lstat(cfg.Endpoint.Line.Path)
			if !os.SameFile(before, after) {
				t.Error("it was replaced")
			}
		})
	}
}

func TestKilledClientDoesNotKeepThePortExclusive(t *testing.T) {
	cfg := testConfig(t)
	serve(t, newPlant().behind(cfg))
	fd, err := unix.Open(cfg.Endpoint.Line.Path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(fd)
	must(t, unix.IoctlSetInt(fd, unix.TIOCEXCL, 0))
	eventually(t, "the port is open to all", func() bool {
		exclusive, err := unix.IoctlGetUint32(fd, unix.TIOCGEXCL)
		must(t, err)
		return exclusive == 0
	})
}

func TestSerialDeviceIsServedOnlyOnRequest(t *testing.T) {
	var wires [2]*os.File
	var ends [2]modbus.Config
	for i := range ends {
		wire, tty, err := pty.Open()
		must(t, err)
		t.Cleanup(func() { _ = errors.Join(wire.Close(), tty.Close()) })
		wires[i], ends[i] = wire, couplerAt(modbus.Endpoint{Line: modbus.Line{Path: tty.Name(), Baud: 115200}})
	}
	go io.Copy(wires[0], wires[1]) //nolint:errcheck // It ends when the ptys close.
	go io.Copy(wires[1], wires[0]) //nolint:errcheck // Likewise.

	p := newPlant()
	_, err := Listen(p.behind(ends[0]))
	wantError(t, err, "the place of real devices")
	s, err := ListenOnHardware(p.behind(ends[0]))
	must(t, err)
	run(t, s)
	bus, err := modbus.NewBus(ends[1])
	must(t, err)
	defer bus.Close()
	must(t, scan(bus.Devices()[0]))
	if !p.has(pumpOn...) {
		t.Errorf("the plant got %v", p.outputs)
	}
}

func TestSimulatorsLinkIsNeverTakenForHardware(t *testing.T) {
	unit := newPlant().behind(testConfig(t))
	serve(t, unit)
	_, err := ListenOnHardware(unit)
	wantError(t, err, "another simulator")
}
