//go:build reference

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
)

// The scenario's limits are in real time, and its longest test takes three minutes.
// It sleeps beside the tests against the rig, which do not wait for it.
func TestShippedAcceptanceScenarioPasses(t *testing.T) {
	testkit.SkipIfRaced(t)
	t.Parallel()
	path := sitetest.Write(t, "cip-plc")
	r, page := acceptance(t, path, "")
	if r.Failed() > 0 || r.Untested() != nil || !strings.Contains(page, "pass, in all 22 tests") {
		t.Error(r.Failed(), r.Untested())
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), "state")); err == nil {
		t.Error("it has touched the site's state")
	}
}
