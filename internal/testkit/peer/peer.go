package peer

import (
	"cmp"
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
	missing(tb, name)
	return ""
}

// Python returns the path of an interpreter that can import a module: the one that
// FLYBALL_PYTHON names, or else python3. A missing module is treated as Program treats a missing program.
func Python(tb testing.TB, module string) string {
	tb.Helper()
	python := Program(tb, cmp.Or(os.Getenv("FLYBALL_PYTHON"), "python3"))
	if exec.CommandContext(tb.Context(), python, "-c", "import "+module).Run() != nil {
		missing(tb, "the Python module "+module)
	}
	return python
}

func missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("%s is not installed, and CI needs it", what)
	}
	tb.Skipf("%s is not installed", what)
}
