package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site/sitetest"
	"github.com/flyball-control/flyball/sim/bench"
	"github.com/flyball-control/flyball/sim/fault"
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

// TestPLCHandshake runs the cip-plc template over Modbus TCP and encrypted OPC UA, until the PLC's program stops.
func TestPLCHandshake(t *testing.T) {
	t.Parallel()
	const password = "correct horse"
	path, credentials := sitetest.Write(t, "cip-plc"), t.TempDir()
	if err := os.WriteFile(filepath.Join(credentials, "plc"), []byte(password+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := []string{"devices.io.url=tcp://" + sitetest.FreeAddress(t), "devices.plc.url=opc.tcp://" + sitetest.FreeAddress(t), "simulated=true"}
	s := sitetest.Open(t, path, append(settings, "circuit=mixing", "devices.plc.user=flyball", "devices.plc.password_file="+filepath.Join(credentials, "plc"))...)
	plant := serve(t, s)
	args := []string{path, "--speed=10", "--set=devices.plc.user=flyball", "--set=devices.plc.password_file=credential:plc"}
	for _, setting := range settings {
		args = append(args, "--set="+setting)
	}

	untrusting := daemon(t, args...)
	if out, _ := untrusting.CombinedOutput(); untrusting.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "flyball io trust") {
		t.Fatalf("without a pinned certificate it ended with %v:\n%s", untrusting.ProcessState, out)
	}
	if err := commission.Trust(t.Context(), s, &s.Devices[1], "", func() bool { return true }, io.Discard); err != nil {
		t.Fatal(err)
	}

	controller := daemon(t, args...)
	controller.Env = append(controller.Env, "CREDENTIALS_DIRECTORY="+credentials)
	until, _ := start(t, controller)
	until("msg=running")
	if !plant.on() || plant.output("state") != 3 || plant.output("ready") != 0 || plant.output("heartbeat") == 0 {
		t.Errorf("while running the outputs are %v", plant.Outputs())
	}

	plant.Inject(bench.Fault{Kind: fault.Stuck, Target: "plc_heartbeat", Seconds: 1e6})
	until("is stale")
	eventually(t, "the PLC is told of the trip", func() bool { return plant.output("state") == 5 && !plant.on() })
	if cause := control.Code(plant.output("first_cause")); cause != control.SignalLost {
		t.Errorf("the first cause is %d", cause)
	}
	if terminate(t, controller); plant.output("state") != 0 {
		t.Errorf("with no controller the state is %v", plant.output("state"))
	}

	var circuits []string
	for _, record := range records(t, path) {
		if snapshot := record.Snapshot; snapshot != nil {
			circuits = append(circuits, snapshot.Circuit)
		}
		if entry, err := audit.Link(audit.Head{}, record); err != nil || strings.Contains(string(entry.Encoded), password) {
			t.Fatalf("record %d holds the password, or: %v", record.Seq, err)
		}
	}
	if strings.Join(circuits, " ") != "storage mixing" {
		t.Errorf("the boot and the run were on %v", circuits)
	}
}
