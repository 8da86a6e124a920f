package modbusd

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/internal/peer"
)

func TestMbpoll(t *testing.T) {
	mbpoll := peer.Program(t, "mbpoll")
	cfg, p := testConfig(t), newPlant()
	serve(t, New(cfg, p))
	for _, c := range []struct{ options, values, want string }{
		{"-t 3:hex -r 0 -c 9", "", "[0]: 0x2AA8 [1]: 0x0000 [2]: 0x0000 [3]: 0x0000 [4]: 0x7FF8"},
		{"-t 1 -r 0 -c 4", "", "[0]: 0 [1]: 0 [2]: 1 [3]: 0"},
		{"-t 4 -r 8209", "", "[8209]: 750"},
		{"-t 4 -r 0", "16384 0", "Written 2"},
		{"-t 0 -r 1", "0 1", "Written 2"},
		{"-t 0 -r 514", "", "[514]: 1"},
	} {
		args := append(strings.Fields("-m rtu -b 115200 -P even -a 1 -0 -1 -o 10 "+c.options), cfg.Line.Path)
		out, err := exec.CommandContext(t.Context(), mbpoll, append(args, strings.Fields(c.values)...)...).CombinedOutput()
		if err != nil || !strings.Contains(strings.Join(strings.Fields(string(out)), " "), c.want) {
			t.Fatalf("mbpoll %s: %v; want %q in\n%s", c.options, err, c.want, out)
		}
	}
	if !p.has(pumpOn...) {
		t.Errorf("the plant got %v", p.outputs)
	}
}

func TestOnlyOurIntactRequestsAreAnsweredAndNoFasterThanTheWire(t *testing.T) {
	cfg := testConfig(t)
	cfg.Line.Baud = 2400
	serve(t, New(cfg, newPlant()))
	tty, err := os.OpenFile(cfg.Line.Path, os.O_RDWR|unix.O_NOCTTY, 0)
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
	if want := []byte{1, 3, 2, 0, 0, 0xB8, 0x44}; err != nil || !bytes.Equal(reply, want) {
		t.Fatalf("got % x (%v), want % x", reply, err, want)
	}
	if took, least := time.Since(start), 84*time.Millisecond; took < least { // 15 bytes and a gap of 3.5
		t.Errorf("answered after %v, where a wire needs %v", took, least)
	}
	_, err = ask(150*time.Millisecond, 1, 3, 0, 1, 0, 1, 0xD5, 0xCB)
	wantIs(t, err, os.ErrDeadlineExceeded)
}

func TestServeEndsWithItsContextAndCloseLeavesNothing(t *testing.T) {
	cfg := testConfig(t)
	port, err := New(cfg, newPlant()).ListenPTY(cfg.Line.Path)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	must(t, port.Serve(ctx))
	must(t, port.Close())
	must(t, port.Close())
	if left, _ := os.ReadDir(filepath.Dir(cfg.Line.Path)); len(left) != 0 {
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
			cfg.Line.Path = path
			serve(t, New(cfg, newPlant()))
		}, "another simulator"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := testConfig(t)
			c.occupy(t, cfg.Line.Path)
			if c.refusal == "" {
				serve(t, New(cfg, newPlant()))
				must(t, scan(driver(t, cfg)))
				return
			}
			before, _ := os.Lstat(cfg.Line.Path)
			_, err := New(cfg, newPlant()).ListenPTY(cfg.Line.Path)
			if err == nil || !strings.Contains(err.Error(), c.refusal) || !strings.Contains(err.Error(), "an unused path") {
				t.Errorf("got error %v, want %q and a remedy", err, c.refusal)
			}
			if after, _ := os.Lstat(cfg.Line.Path); !os.SameFile(before, after) {
				t.Error("it was replaced")
			}
		})
	}
}

func TestKilledClientDoesNotKeepThePortExclusive(t *testing.T) {
	cfg := testConfig(t)
	serve(t, New(cfg, newPlant()))
	fd, err := unix.Open(cfg.Line.Path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(fd)
	must(t, unix.IoctlSetInt(fd, unix.TIOCEXCL, 0))
	eventually(t, "the port is open to all", func() bool {
		exclusive, err := unix.IoctlGetUint32(fd, unix.TIOCGEXCL)
		must(t, err)
		return exclusive == 0
	})
}
