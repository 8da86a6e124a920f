//go:build !amd64 || purego

package ekf

const hasFMA = false

// None of the kernels is reached without hasFMA.
var (
	timesFMA     func(out, m, v *float64, n int)
	mixFMA       func(out, m *float64, terms *[3]term, n int)
	shrinkFMA    func(m, v *float64, n int)
	transposeAVX func(m *float64, n int)
	combineFMA   func(m *float64, factors *factor, count, n int)
)
