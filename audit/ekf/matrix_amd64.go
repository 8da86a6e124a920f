//go:build !purego

package ekf

import "golang.org/x/sys/cpu"

// It is a variable so that a test can try both sets of kernels.
var hasFMA = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func timesFMA(out, m, v *float64, n int)

//go:noescape
func mixFMA(out, m *float64, terms *[3]term, n int)

//go:noescape
func shrinkFMA(m, v *float64, n int)

//go:noescape
func transposeAVX(m *float64, n int)

//go:noescape
func combineFMA(m *float64, factors *factor, count, n int)
