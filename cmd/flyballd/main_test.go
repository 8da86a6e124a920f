package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/edge/site/sitetest"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/coupler"
)

const asDaemon = "FLYBALLD_TEST_AS_DAEMON"

func TestMain(m *testing.M) {
	if os.Getenv(asDaemon) != "" {
		main()
	}
	os.Exit(m.Run())
}

// daemon returns flyballd as a process of its own, which ends with the test at the latest.
func daemon(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asDaemon+"=1")
	return cmd
}

// startUntil starts a daemon and returns when it has logged a text.
func startUntil(t *testing.T, cmd *exec.Cmd, text string) {
	t.Helper()
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if t.Log(lines.Text()); strings.Contains(lines.Text(), text) {
			return
		}
	}
	t.Fatalf("it ended without logging %q", text)
}

func terminate(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
}

// watched is a bench that remembers its outputs.
type watched struct {
	*sim.Bench
	mu      sync.Mutex
	outputs []float64
}

func (w *watched) Drive(outputs []float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outputs = slices.Clone(outputs)
	w.Bench.Drive(outputs)
}

func (w *watched) on() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Max(w.outputs) > 0
}

// serve puts a simulated plant behind a new site.
func serve(t *testing.T, speed float64) (path string, plant *watched) {
	path = sitetest.Write(t)
	s, err := site.Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	plant = &watched{Bench: sim.NewBench(s, sim.BenchOptions{Clock: sim.WallClock(speed), Runs: 1, Seconds: 1e6})}
	port, err := coupler.New(s.Device, plant).ListenPTY(s.Device.Line.Path)
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- port.Serve(t.Context()) }()
	t.Cleanup(func() {
		if err := errors.Join(<-served, port.Close()); err != nil {
			t.Error(err)
		}
	})
	return path, plant
}

// lastScan verifies a site's journal and returns its last scan.
func lastScan(t *testing.T, path string) (last *audit.Record) {
	t.Helper()
	state := filepath.Join(filepath.Dir(path), "state")
	log, err := logfile.Open(state)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if chain, err := log.Verify("cip-1", filepath.Join(state, "controller.pub")); err != nil || !chain.OK() {
		t.Fatalf("%v, %v", chain, err)
	}
	for record, err := range log.Records("cip-1") {
		if err != nil {
			t.Fatal(err)
		}
		if record.Scan != nil {
			last = record
		}
	}
	return last
}

func TestSIGTERMLeavesSafeOutputsAndASignedJournal(t *testing.T) {
	t.Parallel()
	path, plant := serve(t, 10)
	first := daemon(t, path, "--speed=10", "--set=simulated=true")
	startUntil(t, first, "msg=running")
	if !plant.on() {
		t.Fatal("running with the outputs off")
	}

	for want, args := range map[string][]string{"state": nil, "holds the line": {"--set=state_dir=other"}} {
		second := daemon(t, append(args, path)...)
		if out, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) || !plant.on() {
			t.Errorf("a second controller ended with %v:\n%s", second.ProcessState, out)
		}
	}

	terminate(t, first)
	if plant.on() {
		t.Error("the outputs are still on")
	}
	if scan := lastScan(t, path).Scan; scan.State != audit.Tripped || !strings.Contains(scan.Cause, "shut down") {
		t.Errorf("the last scan is %+v", scan)
	}
}

func TestRestartAfterACrashStartsNothingAndMarksTheSimulation(t *testing.T) {
	t.Parallel()
	path, plant := serve(t, 10)
	first := daemon(t, path, "--speed=10", "--set=simulated=true")
	startUntil(t, first, "msg=running")
	if err := first.Process.Kill(); err != nil || first.Wait() == nil {
		t.Fatalf("it was not killed: %v", err)
	}

	// The run switch is still closed, and this time the site does not say that it is simulated.
	second := daemon(t, path)
	startUntil(t, second, "marked as simulated")
	if plant.on() {
		t.Error("the outputs are on after the first scan")
	}
	terminate(t, second)
	if record := lastScan(t, path); record.Scan.State != audit.Stopped || !record.Simulated {
		t.Errorf("the last scan is %+v, simulated %v", record.Scan, record.Simulated)
	}
}

func TestRefusalsComeBeforeAnythingIsTouched(t *testing.T) {
	path := sitetest.Write(t)
	for want, args := range map[string][]string{
		"simulations only": {path, "--speed=20"},
		"from 1 to":        {path, "--speed=0", "--set=simulated=true"},
		"overlaps":         {path, "--set=tags.return_run.address=0"},
		"usage:":           nil,
	} {
		cmd := daemon(t, args...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%v ended with %v:\n%s", args, cmd.ProcessState, out)
		}
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), "state")); err == nil {
		t.Error("a state folder was made")
	}
}

func TestDaemonLeavesOutWhatOnlyEngineersNeed(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "flyball/safety\n") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	banned := regexp.MustCompile(`(?m)^.*(flyball/(sim|policy/train|plant/identify|audit/(ekf|report|broker)|edge/coord)|nats-server)\b.*$`)
	if found := banned.FindAllString(string(out), -1); found != nil {
		t.Errorf("flyballd imports %v", found)
	}
}
