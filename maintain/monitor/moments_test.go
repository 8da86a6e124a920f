package monitor

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func TestMomentsAgreeWithGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := 4; n < MaxWindow; n *= 3 {
		values := make([]float64, n)
		for k := range values {
			values[k] = 100 + rng.ExpFloat64()
		}
		mean, deviation := spread(values)
		skew, kurtosis := shape(values, mean, deviation)
		got := []float64{mean, deviation, skew, kurtosis}
		want := []float64{
			stat.Mean(values, nil), stat.PopStdDev(values, nil), stat.Skew(values, nil), stat.ExKurtosis(values, nil),
		}
		if !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("%d values: %v, want %v", n, got, want)
		}
	}
}
