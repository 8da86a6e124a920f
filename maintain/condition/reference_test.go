//go:build reference

package condition

import (
	"flag"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit"
)

var failures = flag.Bool("sensor-failures", false, "also fail each sensor in TestHydraulicData")

func TestHydraulicData(t *testing.T) {
	testkit.SkipIfRaced(t)
	d, err := ReadFolder(t.Context(), "../../../shared/data/hydraulic", 60)
	if err != nil {
		t.Fatal(err)
	}
	for way, least := range map[Folds][]float64{
		Shuffled: {0.995, 0.92, 0.95, 0.88, 0.96},
		Blocks:   {0.98, 0.97, 0.95, 0.85, 0.90},
	} {
		e, err := Evaluate(t.Context(), d, way, 1, *failures && way == Shuffled)
		if err != nil {
			t.Fatal(err)
		}
		for k, score := range e.Scores {
			f := score.Figures()
			if f.MacroF1 < least[k] || way == Shuffled && (f.CertainPercent < 80 || *f.WhenCertain < 0.98) {
				t.Errorf("%s, %s: F1 %v, %v%% certain, of which %v right",
					way, e.Targets[k].Name, f.MacroF1, f.CertainPercent, *f.WhenCertain)
			}
		}
		for sensor, all := range e.Failed {
			for k, scores := range all {
				target, f := Worst(scores)
				if f.WhenCertain == nil || *f.WhenCertain < 0.95 {
					t.Errorf("with %s %s, %s: %s",
						e.Sensors[sensor], Failures[k], e.Targets[target].Name, percent(f.WhenCertain))
				}
			}
		}
	}
}
