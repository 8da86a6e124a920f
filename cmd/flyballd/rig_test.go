//go:build reference

package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/edge/site/sitetest"
	"github.com/flyball-control/flyball/internal/peer"
	"github.com/flyball-control/flyball/sim"
)

type rigEvent struct {
	Pumps    *bool
	Watchdog int
}

type rigResult struct {
	Score           sim.Score
	Volume          [2]float64 `json:"whole_run_volume"`
	Events          []rigEvent
	Polls, Requests float64
}

// onRig runs the daemon on the unchanged template against the independent rig, and returns the rig's result and the daemon's log.
func onRig(t *testing.T, circuit string, rigArgs ...string) (result rigResult, log string) {
	path := sitetest.Write(t)
	args := []string{"../../../shared/rig/rig.py", "--rtu", filepath.Join(filepath.Dir(path), "tty"), "--circuit", circuit, "--seed=100", "--speed=20"}
	var stderr strings.Builder
	controller := daemon(t, path, "--speed=20", "--set=simulated=true", "--set=circuit="+circuit)
	controller.Stderr = &stderr
	rig := exec.CommandContext(t.Context(), peer.Program(t, "python3"), append(args, rigArgs...)...)
	if err := controller.Start(); err != nil {
		t.Fatal(err)
	}
	out, err := rig.Output()
	if terminate(t, controller); err == nil {
		err = json.Unmarshal(out, &result)
	}
	if t.Logf("%s%s", &stderr, out); err != nil {
		t.Fatal(err)
	}
	return result, stderr.String()
}

func TestRigBenchmark(t *testing.T) {
	for circuit, halfThePapers := range map[string]float64{"storage": 1.45, "mixing": 2.55, "uht": 2.65} {
		t.Run(circuit, func(t *testing.T) {
			t.Parallel()
			result, _ := onRig(t, circuit)
			if score := result.Score; score.VolumeMean == 0 || score.Violations() > 0 || score.CVPercent >= halfThePapers {
				t.Errorf("the score is %+v", score)
			}
			armed := slices.IndexFunc(result.Events, func(e rigEvent) bool { return e.Watchdog == 1 })
			driven := slices.IndexFunc(result.Events, func(e rigEvent) bool { return e.Pumps != nil })
			if armed < 0 || armed > driven {
				t.Error("the watchdog was not armed before the first output")
			}
			if perScan := result.Requests / result.Polls; perScan > 2.2 {
				t.Errorf("%v requests a scan", perScan)
			}
		})
	}
}

func TestRigFaults(t *testing.T) {
	for fault, want := range map[string]string{
		"estop@60+5":         "interlock estop_released is off",
		"stuck@60+99":        "level is frozen",
		"level-break@60+99":  "level is implausible",
		"reboot@60+3":        "msg=tripped",
		"switch-off@60+99":   "the flows have ceased",
		"return-fails@50+99": "level is implausible",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			result, log := onRig(t, "mixing", "--seconds=140", "--fault", fault)
			var pumps []bool
			for _, event := range result.Events {
				if event.Pumps != nil {
					pumps = append(pumps, *event.Pumps)
				}
			}
			if !slices.Equal(pumps, []bool{true, false}) || !strings.Contains(log, want) || result.Volume[0] < 100 || result.Volume[1] >= 300 {
				t.Errorf("the outputs went %v, and the volume over %v; want them off for good because of %q", pumps, result.Volume, want)
			}
		})
	}
}
