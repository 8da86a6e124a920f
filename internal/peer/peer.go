// Package peer finds the outside programs that tests check Flyball against.
package peer

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program. If it is missing the test is skipped, or fails when CI=true.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	// Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		tb.Fatalf("%s is not installed, and CI needs it", name)
	}
	tb.Skipf("%s is not installed", name)
	return ""
}
