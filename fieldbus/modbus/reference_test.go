//go:build reference

package modbus

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/peer"
)

// rigScript is an independent coupler and plant, kept beside the repository.
const rigScript = "../../../shared/rig/rig.py"

// startRig returns the rig's link, and a function that stops it and returns the order of its events.
func startRig(t *testing.T, fault string) (link string, stop func() []map[string]any) {
	if _, err := os.Stat(rigScript); err != nil {
		t.Skipf("no reference rig: %v", err)
	}
	link = filepath.Join(t.TempDir(), "tty")
	var out bytes.Buffer
	rig := exec.CommandContext(t.Context(), peer.Program(t, "python3"), rigScript, "--rtu", link, "--fault", fault)
	rig.Stdout, rig.Stderr = &out, os.Stderr
	must(t, rig.Start())
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * ms) {
		if _, err := os.Stat(link); err == nil || time.Now().After(deadline) {
			must(t, err)
			break
		}
	}
	return link, func() []map[string]any {
		must(t, errors.Join(rig.Process.Signal(os.Interrupt), rig.Wait()))
		var result struct{ Events []map[string]any }
		must(t, json.Unmarshal(out.Bytes(), &result))
		return result.Events
	}
}

// Each fault lasts from the first to the third second after first contact, unless it says otherwise.
func TestWireFaultsOfTheRig(t *testing.T) {
	for name, c := range map[string]struct {
		fault string
		echo  bool
		err   string // empty if no scan may fail
		drops int
	}{
		"split":           {fault: "split@-7+2"},
		"foreign":         {fault: "foreign@-7+2"},
		"expected echo":   {fault: "echo@-9+99", echo: true},
		"unexpected echo": {fault: "echo@-7+2", err: "set echo = true"},
		"crc":             {fault: "crc@-7+2", err: "bad checksum"},
		"silence":         {fault: "silence@-7+2", err: "no reply"},
		"late":            {fault: "late@-7+2", err: "no reply"},
		"replug":          {fault: "replug@-7+2", err: "will be reopened"},
		"reboot":          {fault: "reboot@-7+2", err: "watchdog is off", drops: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := testConfig()
			link, stop := startRig(t, c.fault)
			cfg.Line.Path, cfg.Echo, cfg.Watchdog = link, c.echo, 10*time.Second
			w, err := NewWago(cfg)
			must(t, err)
			defer w.Close()

			var failures []string
			var drops int
			var lastFailure time.Duration
			samples := make([]fieldbus.Sample, 2)
			for start := time.Now(); time.Since(start) < 4*time.Second || err != nil && time.Since(start) < 20*time.Second; time.Sleep(50 * ms) {
				if err = w.Read(samples); err == nil {
					// The tank holds water and the switch is open. Another unit's frame is all zeros.
					if samples[0].Quality != fieldbus.Good || samples[0].Value < 20 || samples[1].Value != 0 {
						t.Fatalf("read %v", samples)
					}
					err = w.Write([]float64{0.5, 0})
				}
				if err != nil {
					failures, lastFailure = append(failures, err.Error()), time.Since(start)
				}
				if errors.Is(err, fieldbus.ErrOutputsDropped) {
					drops++
				}
			}
			must(t, err)
			t.Logf("%d scans failed, the last at %v", len(failures), lastFailure.Round(10*ms))
			if all := strings.Join(slices.Compact(failures), "\n"); !strings.Contains(all, c.err) || c.err == "" && all != "" || drops != c.drops {
				t.Errorf("want %q and %d drops, got %d and\n%s", c.err, c.drops, drops, all)
			}
			var watchdog any
			for _, event := range stop() {
				if state, ok := event["watchdog"]; ok {
					watchdog = state
				}
				if event["pumps"] == true && watchdog != float64(running) {
					t.Errorf("outputs came on at %v with the watchdog %v", event["t"], watchdog)
				}
			}
			if watchdog != float64(running) {
				t.Errorf("the watchdog ended as %v", watchdog)
			}
		})
	}
}
