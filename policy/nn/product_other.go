//go:build !amd64 || purego

package nn

func productFast([]float32, operand, []float32, []float32, int, int, float32) bool { return false }
