package ekf

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
)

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
	clear(out)
	gonum.Implementation{}.Dgemv(blas.NoTrans, m.n, m.n, 1, m.data, m.n, v, 1, 0, out, 1)
}

// mix sets out to the product of the matrix and a vector that is zero apart from its terms.
func (m symmetric) mix(out []float64, terms []term) {
	clear(out)
	for _, t := range terms {
		floats.AddScaled(out, t.slope, m.row(t.state))
	}
}

// shrink subtracts v·vᵀ.
func (m symmetric) shrink(v []float64) {
	gonum.Implementation{}.Dger(m.n, m.n, -1, v, 1, v, 1, m.data, m.n)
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
	if len(factors) > 0 {
		m.combineRows(factors)
		m.transpose()
		m.combineRows(factors)
	}
}

func (m symmetric) transpose() {
	for i := range m.n {
		row := m.row(i)
		for j := range i {
			row[j], m.data[j*m.n+i] = m.data[j*m.n+i], row[j]
		}
	}
}

func (m symmetric) combineRows(factors []factor) {
	for _, f := range factors {
		row := m.row(f.to)
		if f.to == f.from {
			floats.Scale(f.by, row)
		} else {
			floats.AddScaled(row, f.by, m.row(f.from))
		}
	}
}
