package systemd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/peer"
)

func TestUnitsAreValidAndHardened(t *testing.T) {
	analyze, dir := peer.Program(t, "systemd-analyze"), t.TempDir()
	for _, program := range []string{"flyball", "flyballd"} { // verify wants to find them
		if err := os.WriteFile(filepath.Join(dir, program), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for file, name := range map[string]string{"flyballd@.service": "flyballd@cip.service", "flyball-collect.service": "flyball-collect.service"} {
		text, err := os.ReadFile(file)
		unit := filepath.Join(dir, name)
		if err == nil {
			err = os.WriteFile(unit, []byte(strings.ReplaceAll(string(text), "/usr/bin/", dir+"/")), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if out, err := exec.CommandContext(t.Context(), analyze, "verify", "--man=no", unit).CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%s: %v\n%s", file, err, out)
		}
		out, err := exec.CommandContext(t.Context(), analyze, "security", "--offline=true", "--threshold=20", unit).CombinedOutput()
		if _, score, _ := strings.Cut(string(out), "Overall"); err != nil || score == "" {
			t.Errorf("%s is more exposed than 2.0: %v\n%s", file, err, out)
		} else {
			t.Log(strings.TrimSpace(score))
		}
	}
}
