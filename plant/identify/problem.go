package identify

import (
	"cmp"
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// The figures of a mover that are fitted, as a plant file spells them.
const (
	Gain     = "gain"
	Lag      = "lag"
	Delay    = "delay"
	Curve    = "curve"
	Coupling = "coupling." // and the other mover's name
	Shutoff  = "power.shutoff"
	PerFlow  = "power.per_flow"
)

// usualDriveNoise stands in where a description has none.
const usualDriveNoise = 0.01

// unknown is a number that the fit looks for.
type unknown struct {
	mover int
	name  string   // empty for the state in which the trend began
	at    *float64 // in the problem's own plant
	// The description's figure is taken to be right to within so much, which decides only what the trend does not.
	was, doubt float64
	within     plant.Band
	optional   bool // the description's figure is kept unless the trend contradicts it
	fixed      bool
}

// problem is a trend, and a copy of a plant to be bent to it.
type problem struct {
	plant    *plant.Plant
	trend    *Trend
	unknowns []unknown

	firstLevels, firstFlows []float64   // the latter beyond the steady flow
	levels, powers          [][]float64 // of the latest simulation
	powerNoise              [][]float64 // one sigma of each reading, or 0 if it is not to be used
}

func newProblem(described *plant.Plant, trend *Trend) *problem {
	p := *described
	p.Stores, p.Movers = slices.Clone(p.Stores), slices.Clone(p.Movers)
	pr := &problem{
		plant: &p, trend: trend,
		firstLevels: make([]float64, len(p.Stores)), firstFlows: make([]float64, len(p.Movers)),
	}
	add := func(mover int, name string, at *float64, doubt, low, high float64, optional bool) {
		pr.unknowns = append(pr.unknowns, unknown{
			mover: mover, name: name, at: at, was: *at, doubt: doubt,
			within: plant.Band{Low: low, High: high}, optional: optional,
		})
	}
	for s, levels := range trend.Levels {
		pr.firstLevels[s] = levels[max(0, slices.IndexFunc(levels, known))]
		add(plant.Outside, "", &pr.firstLevels[s], p.Stores[s].Capacity, math.Inf(-1), math.Inf(1), false)
		pr.levels = append(pr.levels, make([]float64, trend.Len()))
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		m.Coupling = slices.Clone(m.Coupling)
		if trend.Measured[i] {
			m.Ramp = 0
		}
		add(i, Gain, &m.Gain, 2*m.Gain, m.Gain/100, 100*m.Gain, false)
		add(i, Lag, &m.Lag, 50, 0.1, 300, false)
		if m.To != plant.Outside {
			add(i, Delay, &m.Delay, 100, 0, 300, false)
		}
		add(i, Curve, &m.Curve, 0.2, 0.5, 3, true)
		for j, other := range p.Movers {
			if j != i && other.Owner == m.Owner && !p.Shared(i) && !p.Shared(j) {
				add(i, Coupling+other.Name, &m.Coupling[j], 0.1, 0, 0.5/float64(len(p.Movers)-1), true)
			}
		}
		add(i, "", &pr.firstFlows[i], m.Gain/10, -m.Gain, m.Gain, false)

		pr.powers = append(pr.powers, make([]float64, trend.Len()))
		pr.powerNoise = append(pr.powerNoise, pr.weighPower(i))
		if slices.Max(pr.powerNoise[i]) > 0 {
			most, described := largest(trend.Powers[i]), m.Power.PerFlow > 0
			if !described {
				m.Power = plant.PowerLaw{Shutoff: most / 2, PerFlow: most / 2 / m.Gain}
			}
			add(i, Shutoff, &m.Power.Shutoff, 10*most, 0, math.Inf(1), described)
			add(i, PerFlow, &m.Power.PerFlow, 10*most/m.Gain, 1e-6*most/m.Gain, math.Inf(1), described)
		}
	}
	return pr
}

func known(x float64) bool { return !math.IsNaN(x) }

func largest(values []float64) (most float64) {
	for _, x := range values {
		if x > most {
			most = x
		}
	}
	return most
}

// weighPower leaves out the readings of a drive that is off, or whose speed is changing:
// a little error in their timing would swamp the rest.
func (pr *problem) weighPower(mover int) []float64 {
	const steady, slowest = 0.04, 0.05
	m, speeds, powers := &pr.plant.Movers[mover], pr.trend.Speeds[mover], pr.trend.Powers[mover]
	noise, share, floor := make([]float64, len(powers)), cmp.Or(m.DriveNoise, usualDriveNoise), largest(powers)/500
	if pr.trend.Measured[mover] {
		share *= 3 // the noise of the speed, cubed
	}
	for k, speed, calm := 1, speeds[0], 0; k < len(powers); k++ {
		gap := speeds[k-1] - speed
		calm++
		if math.Abs(gap) > steady || math.Abs(speeds[k]-speeds[k-1]) > steady {
			calm = 0
		}
		most := m.Ramp * plant.Period
		if most > 0 {
			gap = plant.Band{Low: -most, High: most}.Clamp(gap)
		}
		speed += gap
		if calm > 1 && speed > slowest && powers[k] > 0 {
			noise[k] = share*powers[k] + floor
		}
	}
	return noise
}

// simulate runs the trend's speeds through the plant as it now stands, from a steady state.
func (pr *problem) simulate() {
	p, trend := pr.plant, pr.trend
	trial, speeds := model.New(p, plant.Period), make([]float64, len(p.Movers))
	trial.Bottomless = true
	for s, level := range pr.firstLevels {
		trial.Fill(s, level)
	}
	for i := range speeds {
		speeds[i] = trend.Speeds[i][0]
	}
	for i := range speeds {
		trial.Hold(i, speeds[i], p.SteadyFlow(i, speeds)+pr.firstFlows[i])
	}
	for k := range trend.Len() {
		for s, levels := range pr.levels {
			levels[k] = trial.Stores[s].Level
		}
		for i, all := range trend.Speeds {
			speed := trial.Movers[i].Speed
			speeds[i] = all[k]
			if trend.Measured[i] {
				speed, speeds[i] = all[k], (all[k]+all[min(k+1, len(all)-1)])/2
			}
			pr.powers[i][k] = p.Movers[i].PowerAt(speed, trial.Movers[i].Flow)
		}
		trial.Step(speeds)
	}
}

// misses simulates, and appends by how many sigmas each reading and each figure of the description is missed.
func (pr *problem) misses(into []float64) []float64 {
	pr.simulate()
	for s, readings := range pr.trend.Levels {
		store := &pr.plant.Stores[s]
		for k, reading := range readings {
			if known(reading) {
				into = append(into, (pr.levels[s][k]-reading)/store.NoiseAt(reading))
			}
		}
	}
	for i, noises := range pr.powerNoise {
		for k, noise := range noises {
			if noise > 0 {
				into = append(into, (pr.powers[i][k]-pr.trend.Powers[i][k])/noise)
			}
		}
	}
	for _, u := range pr.unknowns {
		into = append(into, (*u.at-u.was)/u.doubt)
	}
	return into
}
