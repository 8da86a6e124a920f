//go:build !purego

package ekf

import (
	"math"
	"testing"
)

func TestAssemblyAgreesWithItsPortableTwin(t *testing.T) {
	if !hasFMA {
		t.Skip("this CPU has no AVX2 with FMA")
	}
	defer func() { hasFMA = true }()
	for _, circuit := range []string{"storage", "mixing", "uht"} { // each has another number of states
		series := randomSeries(t, circuit, 300)
		hasFMA = true
		fast := Smooth(series)
		hasFMA = false
		for step, want := range Smooth(series).Flows[0] {
			if got := fast.Flows[0][step]; !(math.Abs(got.Value-want.Value) < 1e-8 && math.Abs(got.Sigma-want.Sigma) < 1e-8) {
				t.Fatalf("%s, step %d: %v, and %v without assembly", circuit, step, got, want)
			}
		}
	}
}
