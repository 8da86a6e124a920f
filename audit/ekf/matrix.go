package ekf

// lanes divides the size of every matrix and vector, so that no kernel has a remainder to deal with.
const lanes = 4

// symmetric is a symmetric matrix, stored in full so that every operation runs along rows.
// The operations that take most of the time have twins in assembly.
type symmetric struct {
	n    int
	data []float64
}

func newSymmetric(n int) symmetric { return symmetric{n, make([]float64, n*n)} }

func (m symmetric) row(i int) []float64 { return m.data[i*m.n:][:m.n] }

func (m symmetric) diagonal(i int) float64 { return m.data[i*m.n+i] }

// widen adds independent noise to one state of a covariance.
func (m symmetric) widen(i int, sigma float64) { m.data[i*m.n+i] += sigma * sigma }

func addScaled(to []float64, by float64, from []float64) {
	for i, x := range from[:len(to)] {
		to[i] += by * x
	}
}

// times sets out to the product of the matrix and v.
func (m symmetric) times(out, v []float64) {
	if hasFMA {
		timesFMA(&out[:m.n][0], &m.data[0], &v[:m.n][0], m.n)
		return
	}
	clear(out)
	for i, by := range v {
		addScaled(out, by, m.row(i))
	}
}

// mix sets out to the product of the matrix and a vector that is zero apart from its terms.
func (m symmetric) mix(out []float64, terms *[3]term) {
	if hasFMA {
		mixFMA(&out[:m.n][0], &m.data[0], terms, m.n)
		return
	}
	clear(out)
	for _, t := range terms {
		addScaled(out, t.slope, m.row(t.state))
	}
}

// shrink subtracts v·vᵀ.
func (m symmetric) shrink(v []float64) {
	if hasFMA {
		shrinkFMA(&m.data[0], &v[:m.n][0], m.n)
		return
	}
	for i, by := range v {
		addScaled(m.row(i), -by, v)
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
	if len(factors) > 0 {
		m.combineRows(factors)
		m.transpose()
		m.combineRows(factors)
	}
}

func (m symmetric) transpose() {
	if hasFMA {
		transposeAVX(&m.data[0], m.n)
		return
	}
	for i := range m.n {
		row := m.row(i)
		for j := range i {
			row[j], m.data[j*m.n+i] = m.data[j*m.n+i], row[j]
		}
	}
}

func (m symmetric) combineRows(factors []factor) {
	if hasFMA {
		combineFMA(&m.data[0], &factors[0], len(factors), m.n)
		return
	}
	for _, f := range factors {
		row := m.row(f.to)
		if f.to != f.from {
			addScaled(row, f.by, m.row(f.from))
			continue
		}
		for i := range row {
			row[i] *= f.by
		}
	}
}
