//go:build reference

package modbus

import (
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/peer"
)

// rigScript is an independent coupler and plant, kept beside the repository.
const rigScript = "../../../shared/rig/rig.py"

// startRig returns the rig's endpoint, and a function that stops it and returns the order of its events.
func startRig(t *testing.T, kind Kind, fault string) (e Endpoint, stop func() []map[string]any) {
	if _, err := os.Stat(rigScript); err != nil {
		t.Skipf("no reference rig: %v", err)
	}
	e = newEndpoint(t, kind)
	where := []string{"--rtu", e.Line.Path}
	if _, port, err := net.SplitHostPort(e.Address); err == nil {
		where = []string{"--tcp", port}
	}
	var out bytes.Buffer
	rig := exec.CommandContext(t.Context(), peer.Program(t, "python3"), rigScript, where[0], where[1], "--fault", fault)
	rig.Stdout, rig.Stderr = &out, os.Stderr
	must(t, rig.Start())
	await(t, e)
	return e, func() []map[string]any {
		must(t, errors.Join(rig.Process.Signal(os.Interrupt), rig.Wait()))
		var result struct{ Events []map[string]any }
		must(t, json.Unmarshal(out.Bytes(), &result))
		return result.Events
	}
}

type rigCase struct {
	kind  Kind
	fault string
	err   string // empty if no scan may fail
	drops int
}

// The rig's clock starts at -8 with the first request,
// so each fault but the expected echo lasts from the first to the third second.
const faultEnds, recovery = 3 * time.Second, 3 * time.Second

func TestWireFaultsOfTheRig(t *testing.T) {
	var rigs sync.WaitGroup // they mostly sleep, so they need not keep to -parallel
	defer rigs.Wait()
	for _, c := range []rigCase{
		{RTU, "split@-7+2", "", 0},
		{RTU, "foreign@-7+2", "", 0},
		{RTU, "echo@-9+99", "", 0},
		{RTU, "echo@-7+2", "set echo = true", 0},
		{RTU, "crc@-7+2", "bad checksum", 0},
		{RTU, "silence@-7+2", "no reply", 0},
		{RTU, "late@-7+2", "no reply", 0},
		{RTU, "replug@-7+2", "will be reopened", 0},
		{RTU, "reboot@-7+2", "watchdog is off", 1},
		{TCP, "silence@-7+2", "no reply", 0},
		{TCP, "late@-7+2", "no reply", 0},
		{TCP, "replug@-7+2", "will be reopened", 0},
		{TCP, "reboot@-7+2", "watchdog is off", 1},
	} {
		rigs.Go(func() { t.Run(c.kind.String()+" "+c.fault, c.run) })
	}
}

func (c rigCase) run(t *testing.T) {
	e, stop := startRig(t, c.kind, c.fault)
	cfg := testConfig()
	cfg.Endpoint, cfg.Echo, cfg.Watchdog = e, c.fault == "echo@-9+99", 10*time.Second
	w := open(t, cfg).(*Wago)

	var failures []string
	var drops int
	var back time.Duration // when the first good scan after the fault ended
	var err error
	samples := make([]fieldbus.Sample, 2)
	start := time.Now()
	watching := func() bool {
		took := time.Since(start)
		return (back == 0 || took < faultEnds+time.Second) && took < faultEnds+recovery
	}
	for ; watching(); time.Sleep(50 * ms) {
		if err = w.Read(samples); err == nil {
			// The tank holds water and the switch is open. Another unit's frame is all zeros.
			if samples[0].Quality != fieldbus.Good || samples[0].Value < 20 || samples[1].Value != 0 {
				t.Fatalf("read %v", samples)
			}
			err = w.Write([]float64{0.5, 0})
		} else if samples[0].Quality != fieldbus.Unread || samples[1].Quality != fieldbus.Unread {
			t.Fatalf("a failed read gave %v", samples)
		}
		if err != nil {
			failures, back = append(failures, err.Error()), 0
		} else if back == 0 && time.Since(start) > faultEnds {
			back = time.Since(start)
		}
		if errors.Is(err, fieldbus.ErrOutputsDropped) {
			drops++
		}
	}
	must(t, err)
	t.Logf("%d scans failed; talking again %v after the fault", len(failures), (back - faultEnds).Round(10*ms))
	all := strings.Join(slices.Compact(failures), "\n")
	if !strings.Contains(all, c.err) || c.err == "" && all != "" || drops != c.drops {
		t.Errorf("want %q and %d drops, got %d and\n%s", c.err, c.drops, drops, all)
	}
	if w.Simulated() != (c.kind == RTU) {
		t.Errorf("Simulated is %v, though only a pty can tell this coupler from a real one", w.Simulated())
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
}

// await waits until something serves an endpoint, and sends it nothing.
func await(t *testing.T, e Endpoint) {
	b := newBus(e, false)
	defer b.Close()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * ms) {
		if err := b.link.connect(deadline); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}
