package monitor

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Gonum has these too, but its statistics would bring 3 MB of linear algebra into the controller.

func average(values []float64) float64 { return floats.Sum(values) / float64(len(values)) }

// spread returns the mean and the population's standard deviation.
func spread(values []float64) (mean, deviation float64) {
	mean = average(values)
	for _, value := range values {
		deviation += (value - mean) * (value - mean)
	}
	return mean, math.Sqrt(deviation / float64(len(values)))
}

// shape returns the sample's skewness and excess kurtosis, corrected for its size.
func shape(values []float64, mean, deviation float64) (skew, kurtosis float64) {
	n := float64(len(values))
	deviation *= math.Sqrt(n / (n - 1))
	for _, value := range values {
		z := (value - mean) / deviation
		skew, kurtosis = skew+z*z*z, kurtosis+z*z*z*z
	}
	return skew * n / (n - 1) / (n - 2), (kurtosis*n*(n+1)/(n-1) - 3*(n-1)*(n-1)) / (n - 2) / (n - 3)
}
