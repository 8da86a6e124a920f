//go:build reference

package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/peer"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
)

var stationHours = flag.Int("station-hours", 12, "of the records in TestRigStation; there are 240")

// onStationRig runs the daemon in lockstep, on the unchanged template, until the rig ends.
// It returns the rig's figures and the daemon's log, and checks that the journal verifies and replays.
func onStationRig(t *testing.T, tool string, rigArgs ...string) (figures map[string]any, log string) {
	t.Helper()
	path, address := sitetest.Write(t, "station"), sitetest.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	args := append([]string{"../../../shared/rig/station_rig.py", "--tcp", port}, rigArgs...)
	rig := exec.CommandContext(t.Context(), peer.Program(t, "python3"), args...)
	var result, stderr strings.Builder
	rig.Stdout = &result
	progress, err := rig.StderrPipe()
	if err == nil {
		err = rig.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(progress).ReadString('\n') // it is ready
	}
	controller := daemon(t, path, lockstepFlag, "--set=simulated=true", "--set=devices.io.url=tcp://"+address)
	controller.Stderr = &stderr
	if err == nil {
		err = controller.Start()
	}
	if err == nil {
		err = rig.Wait()
	}
	if err == nil {
		err = json.Unmarshal([]byte(result.String()), &figures)
	}
	if err != nil {
		t.Fatal(err)
	}
	terminate(t, controller)
	t.Log(&result, &stderr)
	for _, command := range []string{"verify", "replay"} {
		out, err := exec.CommandContext(t.Context(), tool, "audit", command,
			filepath.Join(filepath.Dir(path), "state")).CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", command, err, out)
		}
	}
	return figures, stderr.String()
}

func TestRigStation(t *testing.T) {
	onQuietMachine(t)
	tool := buildTool(t)
	rules := map[string]float64{
		"level_violations": 0, "short_cycles": 0, "idle_seconds": 0, "crowded_seconds": 0, "slow_seconds": 0,
		"seconds_short_of_pumps": 0, "local_seconds": 60,
	}
	for name, c := range map[string]struct {
		args   []string
		most   map[string]float64 // in place of the rule's
		alarms []string
	}{
		"the records": {
			args: []string{fmt.Sprint("--hours=", *stationHours)},
			most: map[string]float64{"roughness": 200, "starts_per_day": 10},
		},
		"a pump and a meter fail": {
			[]string{"--hours=4", "--fault=meter-break@1+2", "--fault=pump-fails@3+1"},
			map[string]float64{"idle_seconds": 2},
			[]string{"discharge_flow_bad", "_unavailable"},
		},
		"a cloudburst": {
			[]string{"--hours=13", "--fault=cloudburst@0.5+12.5"},
			map[string]float64{"level_violations": 5 * 3600},
			[]string{"tunnel_overload", "tunnel_limits"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			figures, log := onStationRig(t, tool, c.args...)
			bounds := maps.Clone(rules)
			maps.Copy(bounds, c.most)
			for key, most := range bounds {
				if got, ok := figures[key].(float64); !ok || got > most {
					t.Errorf("%s is %v, and may be %v", key, figures[key], most)
				}
			}
			for _, alarm := range c.alarms {
				if !strings.Contains(log, alarm+" is unacknowledged") {
					t.Errorf("%s did not sound", alarm)
				}
			}
			if c.alarms == nil && strings.Contains(log, "alarm override") {
				t.Error("the projector kept overriding the fallback")
			}
		})
	}
}
