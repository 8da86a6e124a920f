package nn

import "math"

// Adam's usual constants.
const (
	beta1   = 0.9
	beta2   = 0.999
	epsilon = 1e-8
)

// ones is a matrix of any size.
var ones = operand{data: []float32{1}}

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
	adamSweep(a.net.params, a.gradient.params, a.mean, a.square, adamStep(a.steps, rate))
}

func adamStep(step int, rate float64) *adamConstants {
	t := float64(step)
	biasCorrected := rate * math.Sqrt(1-math.Pow(beta2, t)) / (1 - math.Pow(beta1, t))
	return &adamConstants{1 - beta1, 1 - beta2, 1e-30, epsilon, float32(biasCorrected)}
}

// State returns views of all that an optimiser remembers, for saving and restoring it.
func (a *Adam) State() (mean, square []float32, steps *int) { return a.mean, a.square, &a.steps }

func (a *Adam) backward(b *Batch) {
	for k := len(a.net.layers) - 1; k >= 0; k-- {
		l, g := &a.net.layers[k], &a.gradient.layers[k]
		input, errors := b.values[k], a.Errors.values[k+1]
		product(g.weights, operand{input.data, 1, input.rowStep}, errors.data, a.zeros[:l.width], l.in, b.rows, noFloor)
		product(g.bias, ones, errors.data, a.zeros[:l.width], 1, b.rows, noFloor)
		if k == 0 {
			return
		}

		width, before := input.rowStep, a.Errors.values[k].data
		l.transpose(a.turned, width)
		product(before, errors, a.turned, a.zeros[:width], b.rows, l.out, noFloor)
		gate(before, input.data)
	}
}

// transpose fills a matrix of so many columns with the weights, a row for each output.
func (l *layer) transpose(into []float32, width int) {
	i := 0
	for ; i+4 <= l.in; i += 4 {
		r0 := l.weights[i*l.width:][:l.out]
		r1 := l.weights[(i+1)*l.width:][:l.out]
		r2 := l.weights[(i+2)*l.width:][:l.out]
		r3 := l.weights[(i+3)*l.width:][:l.out]
		for j := range r0 {
			to := (*[4]float32)(into[j*width+i:])
			to[0], to[1], to[2], to[3] = r0[j], r1[j], r2[j], r3[j]
		}
	}
	for ; i < width; i++ {
		for j := range l.out {
			into[j*width+i] = 0
			if i < l.in {
				into[j*width+i] = l.weights[i*l.width+j]
			}
		}
	}
}
