package safety

import (
	"math"
	"testing"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/planttest"
)

// judge returns a function that validates one scan of a level and a supply speed, on a plant at rest.
func judge(t *testing.T) (*Validator, func(level, speed float64, authority Authority) []fieldbus.Quality) {
	belief := NewBelief(planttest.Circuit(t, "storage"))
	v := NewValidator(belief, Signals{Level: []int{0}, Speed: []int{1, Unwired}, Power: []int{Unwired, Unwired}, FrozenAfter: []int{5}}, 2)
	return v, func(level, speed float64, authority Authority) []fieldbus.Quality {
		belief.Step([]float64{0, 0})
		checked := make([]fieldbus.Quality, 2)
		v.Validate([]fieldbus.Sample{{Raw: math.Float64bits(level), Value: level, Quality: fieldbus.Good}, {Value: speed, Quality: fieldbus.Good}}, checked, authority)
		return checked
	}
}

func TestLevelValidation(t *testing.T) {
	const good, implausible, frozen, broken, noData = fieldbus.Good, fieldbus.Implausible, fieldbus.Frozen, fieldbus.BrokenWire, fieldbus.NoData
	for _, c := range []struct {
		name      string
		authority Authority
		levels    []float64
		want      []fieldbus.Quality
		lost      bool
	}{
		{"spike", InRun, []float64{150, 240, 151}, []fieldbus.Quality{good, implausible, good}, false},
		{"noise at its bound", InRun, []float64{145.6, 154.4, 145.7}, []fieldbus.Quality{good, good, good}, false},
		{"no number", InRun, []float64{150, math.NaN(), math.Inf(1)}, []fieldbus.Quality{good, noData, noData}, false},
		{"broken wire in a run", InRun, []float64{150, 0, 0, 0, 0}, []fieldbus.Quality{good, broken, broken, broken, broken}, true},
		{"filled by hand between runs", BetweenRuns, []float64{50, 150, 150, 150, 150}, []fieldbus.Quality{good, implausible, implausible, implausible, good}, false},
		{"frozen in a run", InRun, []float64{150, 150, 150, 150, 150}, []fieldbus.Quality{good, good, good, good, frozen}, false},
		{"still between runs", BetweenRuns, []float64{150, 150, 150, 150, 150}, []fieldbus.Quality{good, good, good, good, good}, false},
	} {
		v, scan := judge(t)
		for k, level := range c.levels {
			if got := scan(level, 0, c.authority)[0]; got != c.want[k] {
				t.Errorf("%s: reading %d is %s, want %s", c.name, k, got, c.want[k])
			}
		}
		if v.Lost(0) != c.lost {
			t.Errorf("%s: lost is %v", c.name, v.Lost(0))
		}
	}
}

func TestSpeedMustFollowItsCommand(t *testing.T) {
	_, scan := judge(t)
	if got := scan(150, 0.02, InRun)[1]; got != fieldbus.Good {
		t.Errorf("a small offset is %s", got)
	}
	if got := scan(150, 0.3, InRun)[1]; got != fieldbus.Implausible {
		t.Errorf("a drive that turns unasked is %s", got)
	}
}

func TestSensorThatTrippedARunIsNotBelievedForInsisting(t *testing.T) {
	for level, want := range map[float64]fieldbus.Quality{0: fieldbus.BrokenWire, 150.5: fieldbus.Frozen} {
		_, scan := judge(t)
		scan(150, 0, InRun)
		for range 8 {
			scan(level, 0, InRun)
		}
		for range 500 {
			if got := scan(level, 0, BetweenRuns)[0]; got != want {
				t.Fatalf("a level that stays at %v is %s", level, got)
			}
		}
		if got := scan(149, 0, BetweenRuns)[0]; got != fieldbus.Good {
			t.Errorf("the mended sensor is %s", got)
		}
	}
}

func TestPlantThatSomethingElseRunsIsBelieved(t *testing.T) {
	_, scan := judge(t)
	for _, level := range []float64{150, 170, 190} {
		if got := scan(level, 0.8, Elsewhere); got[0] != fieldbus.Good || got[1] != fieldbus.Good {
			t.Errorf("at %v L the signals are %v", level, got)
		}
	}
}
