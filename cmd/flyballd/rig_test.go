//go:build reference

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/peer"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/sim/campaign"
)

// onQuietMachine is for a test against the rig, whose figures suffer from a busy machine.
// Such tests take turns once the quick ones have ended.
func onQuietMachine(t *testing.T) {
	t.Parallel()
	quickTests.Wait()
	core.Lock()
	t.Cleanup(core.Unlock)
}

type rigEvent struct {
	T        float64
	Pumps    *bool
	Watchdog int
}

type rigResult struct {
	Score                   campaign.Score
	Volume                  [2]float64 `json:"whole_run_volume"`
	Events                  []rigEvent
	Polls, Requests, Writes float64
}

// pumps lists the changes of the outputs: to some on, or to all off.
func (r rigResult) pumps() (changes []bool) {
	for _, event := range r.Events {
		if event.Pumps != nil {
			changes = append(changes, *event.Pumps)
		}
	}
	return changes
}

// rig is the independent rig at work, with the unchanged template wired to it.
type rig struct {
	*testing.T
	path       string
	daemonArgs []string
	process    *exec.Cmd
	out        strings.Builder
}

func startRig(t *testing.T, transport, circuit string, speed int, rigArgs ...string) *rig {
	return startRigFor(t, sitetest.Write(t, "cip"), transport, circuit, speed, rigArgs...)
}

func startRigFor(t *testing.T, path, transport, circuit string, speed int, rigArgs ...string) *rig {
	r := &rig{T: t, path: path}
	args := []string{
		"../../../shared/rig/rig.py", "--circuit", circuit, "--seed=100", fmt.Sprint("--speed=", speed), "--truth",
		r.file("truth.csv"),
	}
	r.daemonArgs = []string{r.path, fmt.Sprint("--speed=", speed), "--set=simulated=true", "--set=circuit=" + circuit}
	if transport == "tcp" {
		address := sitetest.FreeAddress(t)
		args = append(args, "--tcp", address[strings.IndexByte(address, ':')+1:])
		r.daemonArgs = append(r.daemonArgs, "--set=devices.io.url=tcp://"+address)
	} else {
		args = append(args, "--rtu", r.file("tty"))
	}
	if slices.ContainsFunc(rigArgs, func(arg string) bool { return strings.HasPrefix(arg, "echo@-9") }) {
		r.daemonArgs = append(r.daemonArgs, "--set=devices.io.echo=true")
	}
	r.process = exec.CommandContext(t.Context(), peer.Program(t, "python3"), append(args, rigArgs...)...)
	r.process.Stdout = &r.out
	if err := r.process.Start(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) file(name string) string { return filepath.Join(filepath.Dir(r.path), name) }

// control starts a daemon. Its log may be read once it has ended.
func (r *rig) control(args ...string) (*exec.Cmd, *strings.Builder) {
	controller, log := daemon(r.T, append(args, r.daemonArgs...)...), new(strings.Builder)
	controller.Stderr = log
	if err := controller.Start(); err != nil {
		r.Fatal(err)
	}
	return controller, log
}

// result waits for the rig's end.
func (r *rig) result() (result rigResult) {
	err := r.process.Wait()
	r.Log(&r.out)
	if err == nil {
		err = json.Unmarshal([]byte(r.out.String()), &result)
	}
	if err != nil {
		r.Fatal(err)
	}
	return result
}

// onRig runs the daemon against the rig, and returns the rig's result and the daemon's log and its site file.
func onRig(t *testing.T, transport, circuit string, speed int, rigArgs ...string) (result rigResult, log, path string) {
	r := startRig(t, transport, circuit, speed, rigArgs...)
	controller, stderr := r.control()
	result = r.result()
	terminate(t, controller)
	t.Log(stderr)
	return result, stderr.String(), r.path
}

var rigSeeds = flag.Int("rig-seeds", 1,
	"washes on each circuit in TestRigBenchmark and TestRigFlowsAreReconstructed; their targets are for means over 20")

func TestRigBenchmark(t *testing.T) {
	onQuietMachine(t)
	const atOnce = 4 // on each circuit
	circuits := together{T: t}
	defer circuits.Wait()
	for circuit, mostCV := range map[string]float64{"storage": 0.65, "mixing": 0.72, "uht": 1} {
		circuits.run(circuit, func(t *testing.T) {
			cvs, travels, seeds := make([]float64, *rigSeeds), make([]float64, *rigSeeds), together{T: t}
			for k := range *rigSeeds {
				seeds.run(fmt.Sprint(100+k), func(t *testing.T) {
					score := benchmarkWash(t, circuit, 100+k)
					cvs[k], travels[k] = score.CVPercent, score.TravelPerMinute
				})
				if (k+1)%atOnce == 0 {
					seeds.Wait()
				}
			}
			seeds.Wait()
			cv, travel, slack := stat.Mean(cvs, nil), stat.Mean(travels, nil), max(1, 1.5-float64(*rigSeeds)/40)
			t.Logf("the mean CV is %.3f%% at a travel of %.3f", cv, travel)
			if cv > slack*mostCV || travel > slack*0.45 {
				t.Fail()
			}
		})
	}
}

func benchmarkWash(t *testing.T, circuit string, seed int) campaign.Score {
	result, log, _ := onRig(t, "rtu", circuit, 20, fmt.Sprint("--seed=", seed))
	score := result.Score
	if score.VolumeMean == 0 || score.Violations() > 0 || strings.Contains(log, "mode=fallback") {
		t.Errorf("the score is %+v", score)
	}
	armed := slices.IndexFunc(result.Events, func(e rigEvent) bool { return e.Watchdog == 1 })
	driven := slices.IndexFunc(result.Events, func(e rigEvent) bool { return e.Pumps != nil })
	if armed < 0 || armed > driven {
		t.Error("the watchdog was not armed before the first output")
	}
	perScan := result.Requests / result.Polls
	if perScan > 2.2 {
		t.Errorf("%v requests a scan", perScan)
	}
	return result.Score
}

// TestRigWireFaults runs in real time, since bus timeouts do. The runs mostly sleep, so they all go at once.
func TestRigWireFaults(t *testing.T) {
	onQuietMachine(t)
	const start = 6 // plant seconds after the run request
	var runs sync.WaitGroup
	run := func(transport, fault string, seconds int, ridesThrough bool) {
		runs.Go(func() {
			t.Run(transport+"/"+fault, func(t *testing.T) {
				result, _, path := onRig(t, transport, "storage", 1, "--seconds=19", "--fault", fault)
				pumps, last, blind := result.pumps(), audit.Stopped, time.Duration(0)
				var requested time.Duration
				for _, record := range scans(t, path) {
					scan := record.Scan
					if requested == 0 && scan.State.Active() {
						requested = record.Plant
					}
					if requested == 0 || record.Plant-requested > 17*time.Second { // the rig goes away soon after
						continue
					}
					last = scan.State
					if scan.Inputs[0].Quality != fieldbus.Good {
						blind = record.Plant - requested
						continue
					}
					level := scan.Inputs[0].Value
					if level < result.Volume[0]-4.5 || level > result.Volume[1]+4.5 || scan.Inputs[5].Value != 1 {
						t.Errorf("record %d took a wrong value as good: %+v", record.Seq, scan.Inputs)
					}
				}
				// The request is seen up to a scan late, and the first good scan is the one after the last blind one.
				if blind+2*time.Second > time.Duration(start+seconds+3)*time.Second {
					t.Errorf("still without inputs %v after the run request", blind)
				}
				rode := slices.Equal(pumps, []bool{true}) && last.Active()
				tripped := slices.Equal(pumps, []bool{true, false}) && last == audit.Tripped
				if !rode && (ridesThrough || !tripped) {
					t.Errorf("the outputs went %v, and the controller is %s", pumps, last)
				}
			})
		})
	}
	for transport, kinds := range map[string][]string{
		"rtu": {"silence", "late", "replug", "reboot", "crc", "split", "foreign", "echo"},
		"tcp": {"silence", "late", "replug", "reboot"},
	} {
		for _, kind := range kinds {
			harmless := kind == "split" || kind == "foreign"
			run(transport, fmt.Sprintf("%s@%d+1", kind, start), 1, kind != "reboot")
			run(transport, fmt.Sprintf("%s@%d+6", kind, start), 6, harmless)
		}
	}
	run("rtu", "echo@-9+99", 0, true)
	runs.Wait()
}
