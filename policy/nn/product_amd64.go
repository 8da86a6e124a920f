//go:build !purego

package nn

import "golang.org/x/sys/cpu"

var hasFMA = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// tile computes four rows and sixteen columns of a product. Steps are in bytes.
//
//go:noescape
func tile(out *float32, outStep int, a *float32, rowStep, colStep int, b *float32, bStep int, bias *float32, depth int, floor float32)

func productFast(out []float32, a operand, b, bias []float32, rows, depth int, floor float32) bool {
	if !hasFMA {
		return false
	}
	const size = 4
	width := len(bias)
	for r := 0; r < rows; {
		height, spread := 4, size
		if rows-r < 4 {
			height, spread = 1, 0 // all four rows of the tile fall on this one
		}
		for c := 0; c < width; c += lanes {
			tile(&out[r*width+c], width*spread, &a.data[r*a.rowStep], a.rowStep*spread, a.colStep*size, &b[c], width*size, &bias[c], depth, floor)
		}
		r += height
	}
	return true
}
