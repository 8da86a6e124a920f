//go:build reference

package ekf_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/internal/testkit/peer"
	"github.com/flyball-control/flyball/internal/testkit/runstest"
)

// TestAgainstTheRig scores the smoother on a plant that was written independently, in Python,
// under that plant's own PID.
func TestAgainstTheRig(t *testing.T) {
	python, rig := peer.Program(t, "python3"), filepath.Join("..", "..", "..", "shared", "rig")
	for _, c := range []struct {
		name            string
		density         float64
		noPower         bool
		accuracy, sigma float64
	}{
		{"with power", 1, false, 98, 0.08},
		{"dense liquid", 1.03, false, 95, 0.08},
		{"no power", 1, true, 91, 0.4},
	} {
		for _, circuit := range circuits {
			t.Run(c.name+"/"+circuit, func(t *testing.T) {
				density := strconv.FormatFloat(c.density, 'g', -1, 64)
				cmd := exec.Command(python, "-B", filepath.Join("testdata", "campaigns.py"), circuit, density)
				cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+rig), os.Stderr
				out, err := cmd.Output()
				if err != nil {
					t.Fatal(err)
				}
				snapshot, _ := runstest.Scenario{Circuit: circuit, NoPower: c.noPower}.Snapshot(t)
				var s score
				for line := range bytes.Lines(out) {
					var scans []struct{ Readings, Commands, Flows []float64 }
					if err := json.Unmarshal(line, &scans); err != nil {
						t.Fatal(err)
					}
					run := runstest.Begin(snapshot)
					for second, scan := range scans {
						state := audit.Running
						if second < 120 { // not scored
							state = audit.Starting
						}
						run.Add(scan.Readings, scan.Commands, state, nil, scan.Flows)
					}
					s.add(t, run)
				}
				s.check(t, c.accuracy, c.sigma)
			})
		}
	}
}
