package sim

import (
	"math"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
)

func TestLimitsThatAStopGivesUp(t *testing.T) {
	for template, want := range map[string][2]bool{"cip": {}, "well": {false, true}, "quadruple": {true, false}} {
		p := planttest.Template(t, template)
		stopping := PromisedLevels(p, 0, true)
		got := [2]bool{math.IsInf(stopping.Low, -1), math.IsInf(stopping.High, 1)}
		if got != want || PromisedLevels(p, 0, false) != p.Stores[0].Limits {
			t.Errorf("%s keeps %v while stopping", template, stopping)
		}
	}
}
