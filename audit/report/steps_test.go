package report

import (
	"strings"
	"testing"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant/recipe"
)

// In each case a rinse has its one second with the flow too low, and the drain after it leaves the tank full.
func TestStepsFailOnlyOnWhatWasSeenAndFits(t *testing.T) {
	run := &runs.Run{End: runs.Stopped, Recipe: &recipe.Recipe{Steps: []*recipe.Step{{Name: "rinse", Seconds: 1}, {Name: "drain", DrainTo: 20}}}}
	run.Plant = planttest.Template(t, "cip")
	trends := []*trend{
		{limited: true, estimates: []ekf.Estimate{{Value: 150}, {Value: 150}}},
		{limited: true, onlyRunning: true, estimates: make([]ekf.Estimate, 2), beyond: []bool{true, false}, doubtful: make([]bool, 2)},
	}
	for _, c := range []struct {
		plausible, drainUnseen bool
		rinse, drain           Verdict
	}{{true, false, Fail, Fail}, {false, false, Inconclusive, Inconclusive}, {true, true, Fail, Inconclusive}} {
		var r Result
		r.judgeSteps(run, timeline{stages: []runs.Stage{{Number: 1}, {Number: 2}}, running: []bool{true, false}, unseen: []bool{false, c.drainUnseen}}, trends, c.plausible)
		if rinse, drain := r.RecipeSteps[0], r.RecipeSteps[1]; rinse.Verdict != c.rinse || drain.Verdict != c.drain || strings.Contains(drain.Found, "Inf") {
			t.Errorf("%+v gave %+v", c, r.RecipeSteps)
		}
	}
}
