package ekf

import "math"

// term is the slope of a reading along one state.
type term struct {
	state int
	slope float64
}

// update is one reading's effect on the filter, divided through by the innovation's sigma.
type update struct {
	signal     int // index into Result.Fits
	terms      [3]term
	innovation float64
}

// correct takes in a step's readings one at a time, which needs no inverse and lets any of them be missing.
func (f *filter) correct(step Step) {
	for s, at := range f.stores {
		noise := f.plant.Stores[s].LevelNoise
		f.absorb(s, step.Levels[s]-f.x[at.level], noise*noise, [3]term{{at.level, 1}})
	}
	for i := range f.movers {
		m, at := &f.plant.Movers[i], &f.movers[i]
		if f.pulsed[i] {
			continue
		}
		signal := len(f.stores) + 2*i
		// Speed goes first, so that the power law is linearised where the drive really is.
		speed := f.x[at.speed]
		f.absorb(signal, step.Speeds[i]-speed, square(m.DriveNoise*speed)+square(resolution), [3]term{{at.speed, 1}})

		speed = f.x[at.speed]
		if m.Power.PerFlow == 0 || speed < idleSpeed {
			continue
		}
		flow, _ := f.flow(i)
		scale := f.x[at.scale]
		power := m.Power.At(speed, flow)
		perSpeed := (m.Power.At(speed+nudge, flow) - power) / nudge
		perFlow := m.Power.At(speed, flow+1) - power
		// Power is nearly a cube of the speed, and what the tangent leaves out matters while the speed is uncertain.
		curvature := 3 * math.Sqrt2 * power * f.cov.diagonal(at.speed) / square(speed)
		variance := square(m.DriveNoise*scale*power) + square(resolution*m.Power.At(1, m.Gain)) + square(curvature)
		f.absorb(signal+1, step.Powers[i]-scale*power, variance,
			[3]term{{at.speed, scale * perSpeed}, {at.flow, perFlow}, {at.scale, m.Power.At(speed, 0)}})
	}
}

// absorb is the Kalman update for one reading whose own noise has the given variance.
func (f *filter) absorb(signal int, innovation, variance float64, terms [3]term) {
	if math.IsNaN(innovation) {
		return
	}
	gain, own := f.project(&terms)
	perSigma := 1 / math.Sqrt(variance+own)
	innovation *= perSigma
	x := f.x[:len(gain)]
	for i := range gain {
		gain[i] *= perSigma
		x[i] += innovation * gain[i]
	}
	for k := range terms {
		terms[k].slope *= perSigma
	}
	f.cov.shrink(gain)
	f.tape.updates = append(f.tape.updates, update{signal, terms, innovation})
}

// project puts on the tape the covariance of every state with a value that has the given slopes.
// It returns that and the value's variance.
func (f *filter) project(terms *[3]term) (row []float64, variance float64) {
	row = f.tape.vector(len(f.x))
	f.cov.mix(row, terms)
	for _, t := range terms {
		variance += t.slope * row[t.state]
	}
	return row, variance
}

func square(x float64) float64 { return x * x }
