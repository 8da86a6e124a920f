package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flyball-control/flyball/internal/testkit/sitetest"
)

func TestSystemdHearsOfScansAndSIGHUPReloads(t *testing.T) {
	sleeps(t)
	path := sitetest.Write(t, "cip")
	serve(t, sitetest.Open(t, path))
	manager, err := net.ListenPacket("unixgram", "@"+t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	hear := func() string {
		message := make([]byte, 512)
		_ = manager.SetReadDeadline(time.Now().Add(time.Minute))
		n, _, err := manager.ReadFrom(message)
		if err != nil {
			t.Fatal(err)
		}
		return string(message[:n])
	}
	controller := daemon(t, path, "--speed=10", "--set=simulated=true")
	controller.Env = append(controller.Env, "NOTIFY_SOCKET="+manager.LocalAddr().String())
	until, _ := start(t, controller)
	first, second := hear(), hear()
	if first != "WATCHDOG=1\nREADY=1\nSTATUS=stopped in mode auto" || second != "WATCHDOG=1" {
		t.Errorf("systemd heard %q and %q", first, second)
	}

	err = os.WriteFile(filepath.Join(filepath.Dir(path), "plant.toml"), []byte("format = 1\n["), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	if err := controller.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	until("reload was refused: the old files stay in use")
	for deadline := time.Now().Add(time.Minute); !strings.HasSuffix(hear(), "STATUS=running in mode auto"); {
		if time.Now().After(deadline) {
			t.Fatal("systemd did not hear of a run")
		}
	}
	terminate(t, controller)
}
