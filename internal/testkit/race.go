package testkit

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

// SkipIfRaced keeps a long computation out of a run under the race detector, which makes it ten to thirty times
// slower. It would starve the tests that keep to the wall clock.
// Whatever it shares between goroutines, a lighter test must share too.
func SkipIfRaced(tb testing.TB) {
	tb.Helper()
	if Raced() {
		tb.Skip("a long computation, which runs only without the race detector")
	}
}
