package closedloop_test

import (
	"fmt"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/closedloop"
)

func TestSimulatorFindsValuesThatLetARunStart(t *testing.T) {
	var overrides []string
	for name, address := range map[string]int{"bar": 1, "celsius": 2} {
		overrides = append(overrides, fmt.Sprintf(`tags.%s={device = "io", area = "input-word", address = %d, range = [-50, 100]}`, name, address))
	}
	config := sitetest.Load(t, append(overrides,
		`run.interlocks=["estop_released and not supply_healthy", "2 < bar < 2.5 and return_healthy", "level > 5"]`,
		`run.permissives=["celsius < -10 or celsius > 200", "celsius > -20"]`, "mode=fallback")...).Control
	loop := closedloop.New(config, sim.NewProcess(config.Plant, 1))
	loop.Request = true
	loop.Step(nil)
	if loop.Scan.State != audit.Starting {
		t.Error(loop.Scan.Cause)
	}
}
