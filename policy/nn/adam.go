package nn

import "math"

// Adam's usual constants.
const (
	beta1   = 0.9
	beta2   = 0.999
	epsilon = 1e-8
)

// Adam trains one network by back-propagation on batches of a fixed size.
type Adam struct {
	// Errors takes, as its outputs, the derivative of the loss by each output of the batch.
	Errors *Batch

	net, gradient *Net
	mean, square  []float32
	steps         int
	zeros, turned []float32 // scratch
}

// NewAdam returns an optimiser for batches of so many rows.
func NewAdam(net *Net, rows int) *Adam {
	widest := 0
	for _, l := range net.layers {
		widest = max(widest, l.width)
	}
	return &Adam{
		Errors: net.NewBatch(rows), net: net, gradient: New(net.sizes...),
		mean: make([]float32, len(net.params)), square: make([]float32, len(net.params)),
		zeros: make([]float32, widest), turned: make([]float32, widest*widest),
	}
}

// Step improves the network from a batch that has just gone through it, and from Errors.
func (a *Adam) Step(b *Batch, rate float64) {
	a.backward(b)
	a.steps++
	t := float64(a.steps)
	step := float32(rate * math.Sqrt(1-math.Pow(beta2, t)) / (1 - math.Pow(beta1, t)))
	// The moments of a dead unit would decay into denormals, which are slow. This keeps them just above.
	const trickle = 1e-30
	params, mean, square := a.net.params, a.mean[:len(a.net.params)], a.square[:len(a.net.params)]
	for i, g := range a.gradient.params[:len(params)] {
		mean[i] += (1-beta1)*(g-mean[i]) + trickle
		square[i] += (1-beta2)*(g*g-square[i]) + trickle
		if g != 0 || params[i] != 0 { // padding stays at zero
			params[i] -= step * mean[i] / (float32(math.Sqrt(float64(square[i]))) + epsilon)
		}
	}
}

func (a *Adam) backward(b *Batch) {
	one := operand{data: []float32{1}}
	for k := len(a.net.layers) - 1; k >= 0; k-- {
		l, g := &a.net.layers[k], &a.gradient.layers[k]
		input, errors := b.values[k], a.Errors.values[k+1]
		product(g.weights, operand{input.data, 1, input.rowStep}, errors.data, a.zeros[:l.width], l.in, b.rows, noFloor)
		product(g.bias, one, errors.data, a.zeros[:l.width], 1, b.rows, noFloor)
		if k == 0 {
			return
		}

		width := input.rowStep
		clear(a.turned[:l.out*width])
		for i := range l.in {
			for j, w := range a.net.Row(k, i) {
				a.turned[j*width+i] = w
			}
		}
		before := a.Errors.values[k].data
		product(before, errors, a.turned, a.zeros[:width], b.rows, l.out, noFloor)
		for i, x := range input.data[:len(before)] {
			// All ones if x is above zero: a branch here would be mispredicted half the time.
			live := uint32(-int32(math.Float32bits(x)&^(1<<31)) >> 31)
			before[i] = math.Float32frombits(math.Float32bits(before[i]) & live)
		}
	}
}
