//go:build !purego

package nn

//go:noescape
func adamAVX(params, gradient, mean, square *float32, n int, c *adamConstants)

//go:noescape
func blendAVX(values, goals *float32, n int, share float32)

//go:noescape
func gateAVX(values, activations *float32, n int)

func sweepable(values []float32) bool { return hasFMA && len(values) > 0 && len(values)%lanes == 0 }

func adamFast(params, gradient, mean, square []float32, c *adamConstants) (done bool) {
	if done = sweepable(params); done {
		adamAVX(&params[0], &gradient[0], &mean[0], &square[0], len(params), c)
	}
	return done
}

func blendFast(values, goals []float32, share float32) (done bool) {
	if done = sweepable(values); done {
		blendAVX(&values[0], &goals[0], len(values), share)
	}
	return done
}

func gateFast(values, activations []float32) (done bool) {
	if done = sweepable(values); done {
		gateAVX(&values[0], &activations[0], len(values))
	}
	return done
}
