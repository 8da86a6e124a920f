package nn

import "math"

// The sweeps go element by element through slices whose lengths are a multiple of lanes.
// The assembly checks no bounds, so they are checked here.

// adamConstants are those of one step. The assembly knows their order.
type adamConstants struct {
	meanShare, squareShare float32
	// trickle keeps the moments of a dead unit from decaying into denormals, which are slow.
	trickle, epsilon, rate float32
}

func adamSweep(params, gradient, mean, square []float32, c *adamConstants) {
	n := len(params)
	if gradient, mean, square = gradient[:n], mean[:n], square[:n]; adamFast(params, gradient, mean, square, c) {
		return
	}
	for i, g := range gradient {
		mean[i] += c.meanShare*(g-mean[i]) + c.trickle
		square[i] += c.squareShare*(g*g-square[i]) + c.trickle
		if g != 0 || params[i] != 0 { // padding stays at zero
			params[i] -= c.rate * mean[i] / (float32(math.Sqrt(float64(square[i]))) + c.epsilon)
		}
	}
}

// blend moves each value a share of the way to its goal.
func blend(values, goals []float32, share float32) {
	if goals = goals[:len(values)]; blendFast(values, goals, share) {
		return
	}
	for i, goal := range goals {
		values[i] += share * (goal - values[i])
	}
}

// gate sets to zero each value whose ReLU gave zero.
func gate(values, activations []float32) {
	if activations = activations[:len(values)]; gateFast(values, activations) {
		return
	}
	for i, x := range activations {
		// All ones if x is not zero: a branch here would be mispredicted half the time.
		live := uint32(-int32(math.Float32bits(x)&^(1<<31)) >> 31)
		values[i] = math.Float32frombits(math.Float32bits(values[i]) & live)
	}
}
