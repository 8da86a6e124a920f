package ekf

import "math"

var restKept = keptOver(restMemory)

// followHead adds the slopes of a pump's or a valve's new flow along the gains, the errors of head and the levels.
func (f *filter) followHead(i int, settle float64) {
	at, slopes := &f.movers[i], &f.slopes
	weight := settle * f.x[at.scale]
	for _, j := range f.hydraulic {
		// The law is given the gain's state over the power scale, and the flow's state is its answer times that scale.
		other := &f.movers[j]
		perGain := weight * slopes.perGain[i][j] / f.x[other.scale]
		perScale := -perGain * slopes.gains[j]
		if j == i {
			perScale += settle * slopes.steady[i]
		}
		f.slope(at.flow, other.gain.state, perGain)
		f.slope(at.flow, other.scale, perScale)
		f.slope(at.flow, other.head.state, weight*slopes.perFall[i][j])
	}
	for s := range f.stores {
		perLevel := 0.0
		for _, j := range f.hydraulic {
			perLevel += slopes.perFall[i][j] * slopes.fallPerLevel[s][j]
		}
		f.slope(at.flow, f.stores[s].level, weight*perLevel)
	}
}

// arriveOnCurve finishes the step of a pump or a valve, given the steady flow at its mean speed as the drive sees it.
func (f *filter) arriveOnCurve(i int, settle, atMeanSpeed float64) {
	m, at := &f.plant.Movers[i], &f.movers[i]
	ahead := f.x[at.scale]*f.slopes.steady[i] - atMeanSpeed
	f.x[at.flow] += settle * at.endWeight * ahead
	f.noise[at.flow] += settle * (jitter*math.Abs(ahead) + f.slopes.bend[i])

	gain := at.gain
	if m.Pump != nil && f.plant.Envelope.Clogging > 0 && f.speeds[i] < idleSpeed {
		gain.kept = restKept
	}
	f.wander(gain)
	f.wander(at.head)
	if hasPowerCurve(m) {
		f.wander(at.tilt)
	}
}
