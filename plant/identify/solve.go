package identify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func (pr *problem) values() (values []float64) {
	for _, u := range pr.unknowns {
		values = append(values, *u.at)
	}
	return values
}

func (pr *problem) set(values []float64) {
	for k, u := range pr.unknowns {
		*u.at = u.within.Clamp(values[k])
	}
}

// linearise returns the normal equations at the present figures, which have these misses.
// An unknown that is fixed, or is pressed against the end of its range, is left where it is by them.
func (pr *problem) linearise(misses []float64, pressing bool) (normal *mat.SymDense, slope *mat.VecDense) {
	n := len(pr.unknowns)
	jacobian := mat.NewDense(n, len(misses), nil)
	for k, u := range pr.unknowns {
		row, value := jacobian.RawRowView(k), *u.at
		if u.fixed {
			continue
		}
		step := 1e-5 * max(math.Abs(value), u.doubt/100)
		*u.at += step
		floats.SubTo(row, pr.misses(row[:0]), misses)
		floats.Scale(1/step, row)
		*u.at = value
		downhill := -floats.Dot(row, misses)
		atBound := value == u.within.Low && downhill < 0 || value == u.within.High && downhill > 0
		if pressing && atBound {
			clear(row)
		}
	}
	normal, slope = mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	normal.SymOuterK(1, jacobian)
	slope.MulVec(jacobian, mat.NewVecDense(len(misses), misses))
	for k := range n {
		if normal.At(k, k) == 0 {
			normal.SetSym(k, k, 1)
		}
	}
	return normal, slope
}

// descend improves the figures by the method of Levenberg and Marquardt, and returns the sum of the squared misses.
func (pr *problem) descend(steps int) float64 {
	misses := pr.misses(nil)
	cost, damping := floats.Dot(misses, misses), 1e-3
	for range steps {
		from, before := pr.values(), cost
		normal, slope := pr.linearise(misses, true)
		for ; cost == before && damping < 1e8; damping *= 10 {
			damped := mat.NewSymDense(len(from), nil)
			damped.CopySym(normal)
			for k := range from {
				damped.SetSym(k, k, normal.At(k, k)*(1+damping))
			}
			var factors mat.Cholesky
			var step mat.VecDense
			if !factors.Factorize(damped) {
				continue
			}
			_ = factors.SolveVecTo(&step, slope) // a poor step is found out below
			pr.set(floats.SubTo(make([]float64, len(from)), from, step.RawVector().Data))
			trial := pr.misses(nil)
			if floats.Dot(trial, trial) < cost {
				misses = trial
				cost = floats.Dot(trial, trial)
				damping /= 100
			} else {
				pr.set(from)
			}
		}
		if !(before-cost > 1e-4*cost) {
			break
		}
	}
	return cost
}

// search fits from several delays of each mover in turn, since a wrong one is a hollow of its own.
func (pr *problem) search() {
	const glance, thorough = 6, 100
	start := pr.values()
	cost := pr.descend(thorough)
	best := pr.values()
	for k, u := range pr.unknowns {
		for _, delay := range []float64{2, 12, 25, 45, 80, 140, 240} {
			if u.name != Delay || delay > float64(pr.trend.Len())/4 {
				continue
			}
			from := slices.Clone(start)
			from[k] = delay
			pr.set(from)
			if pr.descend(glance) < cost {
				cost, best = pr.descend(thorough), pr.values()
			}
		}
		start[k] = best[k]
		if u.name != Delay {
			start[k] = u.was
		}
	}
	pr.set(best)
}

// sigmas returns the uncertainty of each unknown.
// It is widened for misses that are larger than the noise or that hang together.
func (pr *problem) sigmas() []float64 {
	misses := pr.misses(nil)
	normal, _ := pr.linearise(misses, false)
	sigmas := slices.Repeat([]float64{math.Inf(1)}, len(pr.unknowns))
	var factors mat.Cholesky
	var covariance mat.SymDense
	if !factors.Factorize(normal) {
		return sigmas
	}
	_ = factors.InverseTo(&covariance) // its units make it look ill-conditioned
	const together = 20
	var squares float64
	for stretch := range slices.Chunk(misses, together) {
		squares += math.Pow(floats.Sum(stretch), 2)
	}
	widening := max(1, squares/float64(len(misses)))
	for k := range sigmas {
		sigmas[k] = math.Sqrt(widening * covariance.At(k, k))
	}
	return sigmas
}
