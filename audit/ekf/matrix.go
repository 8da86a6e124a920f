package ekf

import "gonum.org/v1/gonum/floats"

// symmetric is a symmetric matrix, stored in full so that every operation runs along rows.
type symmetric struct {
	n    int
	data []float64
}

func newSymmetric(n int) symmetric { return symmetric{n, make([]float64, n*n)} }

func (m symmetric) row(i int) []float64 { return m.data[i*m.n:][:m.n] }

func (m symmetric) diagonal(i int) float64 { return m.data[i*m.n+i] }

// widen adds independent noise to one state of a covariance.
func (m symmetric) widen(i int, sigma float64) { m.data[i*m.n+i] += sigma * sigma }

// times sets out to the product of the matrix and v.
func (m symmetric) times(out, v []float64) {
	for i := range out {
		out[i] = floats.Dot(m.row(i), v)
	}
}

// factor is an elementary matrix: it adds by times state from to state to or, if they are the same, scales it.
// A step's Jacobian is the product of a few of them for each mover, so applying it takes O(n²) rather than O(n³).
type factor struct {
	to, from int
	by       float64
}

func (f factor) apply(v []float64) {
	if f.to == f.from {
		v[f.to] *= f.by
	} else {
		v[f.to] += f.by * v[f.from]
	}
}

// transform replaces M with F·M·Fᵀ, where F applies the factors in order.
func (m symmetric) transform(factors []factor) {
	m.combineRows(factors)
	for i := range m.n {
		row := m.row(i)
		for j := range i {
			row[j], m.data[j*m.n+i] = m.data[j*m.n+i], row[j]
		}
	}
	m.combineRows(factors)
}

func (m symmetric) combineRows(factors []factor) {
	for _, f := range factors {
		if f.to == f.from {
			floats.Scale(f.by, m.row(f.to))
		} else {
			floats.AddScaled(m.row(f.to), f.by, m.row(f.from))
		}
	}
}
