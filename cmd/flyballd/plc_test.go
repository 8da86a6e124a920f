package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/internal/unixsock"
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
	sleeps(t)
	const password = "correct horse"
	path, credentials := sitetest.Write(t, "cip-plc"), t.TempDir()
	if err := os.WriteFile(filepath.Join(credentials, "plc"), []byte(password+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := []string{
		"devices.io.url=tcp://" + sitetest.FreeAddress(t), "devices.plc.url=opc.tcp://" + sitetest.FreeAddress(t),
		"simulated=true",
	}
	s := sitetest.Open(t, path,
		append(settings, "circuit=mixing", "devices.plc.user=flyball",
			"devices.plc.password_file="+filepath.Join(credentials, "plc"))...)
	plant := serve(t, s)
	args := []string{
		path, "--speed=10", "--set=devices.plc.user=flyball", "--set=devices.plc.password_file=credential:plc",
	}
	for _, setting := range settings {
		args = append(args, "--set="+setting)
	}

	untrusting := daemon(t, args...)
	out, _ := untrusting.CombinedOutput()
	if untrusting.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "flyball io trust") {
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
	cause := control.Code(plant.output("first_cause"))
	if cause != control.SignalLost {
		t.Errorf("the first cause is %d", cause)
	}
	terminate(t, controller)
	if plant.output("state") != 0 {
		t.Errorf("with no controller the state is %v", plant.output("state"))
	}

	var circuits []string
	for _, record := range records(t, path) {
		snapshot := record.Snapshot
		if snapshot != nil {
			circuits = append(circuits, snapshot.Circuit)
		}
		entry, err := audit.Link(audit.Head{}, record)
		if err != nil || strings.Contains(string(entry.Encoded), password) {
			t.Fatalf("record %d holds the password, or: %v", record.Seq, err)
		}
	}
	if strings.Join(circuits, " ") != "storage mixing" {
		t.Errorf("the boot and the run were on %v", circuits)
	}
}

// TestBulkLineOverOPCUA has the PLC time the pulses,
// and then kills the controller and makes the line safe as its unit would.
func TestBulkLineOverOPCUA(t *testing.T) {
	sleeps(t)
	path, url := sitetest.Write(t, "bulk"), "devices.plc.url=opc.tcp://"+sitetest.FreeAddress(t)
	s := sitetest.Open(t, path, url)
	plant := serveInLockstep(t, s)
	if err := commission.Trust(t.Context(), s, &s.Devices[0], "", func() bool { return true }, io.Discard); err != nil {
		t.Fatal(err)
	}
	controller := daemon(t, path, "--lockstep", "--set=simulated=true", "--set="+url)
	until, _ := start(t, controller)
	until("msg=running")
	for _, c := range []panel.Command{
		{Action: panel.Mode, Target: "manual"},
		{Action: panel.Move, Target: "vacuum1", Value: 1},
		{Action: panel.Move, Target: "belt", Value: 1},
	} {
		if _, err := client(path).Command(t.Context(), c); err != nil {
			t.Fatal(err)
		}
	}
	// Only whole pulses can fill the silo, and only the projector can stop them.
	status := await(t, path, func(s *panel.Status) bool {
		return s.Intervention == "silo2 high" || s.State != audit.Running
	})
	if status.State != audit.Running {
		t.Fatalf("the status is %+v", status)
	}

	_, err := edge.MakeSafe(s.StateDir, site.Source{})
	if !errors.Is(err, unixsock.ErrLocked) || plant.output("state") != 3 {
		t.Errorf("beside a running controller: %v", err)
	}
	if err := controller.Process.Kill(); err != nil || controller.Wait() == nil {
		t.Fatalf("it was not killed: %v", err)
	}
	if err := os.WriteFile(path, []byte("[half an edit"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := edge.MakeSafe(s.StateDir, site.Source{}); err != nil || slices.Max(plant.Outputs()) > 0 {
		t.Errorf("the outputs are %v; %v", plant.Outputs(), err)
	}
}
