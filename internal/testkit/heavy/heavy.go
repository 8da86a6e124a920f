package heavy

import (
	"runtime/debug"
	"slices"
	"testing"
)

// Raced reports whether the race detector is on.
func Raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Skip skips a test if it is.
func Skip(tb testing.TB) {
	if tb.Helper(); Raced() {
		tb.Skip("a long computation, which runs only without the race detector")
	}
}
