package identify

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/plant"
)

const (
	// significant is the sigmas by which a trend must contradict an optional figure of the description.
	significant = 3
	// gainDrift is what a proposed envelope allows for wear, temperature and valves, which a short test cannot see.
	gainDrift = 0.15
	// stretch is the readings over which misses are averaged, to tell an upset from noise.
	stretch = 15
	// mostPowerMiss is the share by which a stretch of powers may miss the model.
	mostPowerMiss = 0.06
)

// Estimate is one figure of one mover, in the units of package plant.
type Estimate struct {
	Mover, Name       string
	Value, Sigma, Was float64
	Kept              bool // the trend does not contradict what the description said, so the model keeps to that
}

// Result is a fitted model.
type Result struct {
	Plant     *plant.Plant
	Estimates []Estimate
	Envelope  plant.Envelope // as proposed
	// By store, in the unit of its level: one sigma of a reading, and the largest error of one as proposed.
	Noise, LevelErrors []float64

	problem *problem
}

// ErrNotContinuous refuses a plant that cannot be fitted.
var ErrNotContinuous = errors.New("this plant cannot be identified: that takes variable-speed movers that ramp " +
	"and lag from zero upwards, a decision in every scan, and no pump curve, valve, drain, split, overflow, " +
	"inflow, demand or source; take its figures from the data sheets")

// Rough returns the plant that fits a trend best, however poorly that determines it.
func Rough(described *plant.Plant, trend *Trend) *plant.Plant {
	pr := newProblem(described, trend)
	pr.search()
	return pr.plant
}

// Fit fits a continuous plant to a trend. If it refuses the trend it says why, and the result is fit only for its plot.
func Fit(described *plant.Plant, trend *Trend) (*Result, error) {
	pr := newProblem(described, trend)
	pr.search()
	pr = align(described, pr)
	free, freeSigmas := pr.values(), pr.sigmas()
	// One at a time, because figures that stand in for each other can each look needless while the other is free.
	for sigmas := freeSigmas; ; sigmas = pr.sigmas() {
		weakest, least := -1, float64(significant)
		for k, u := range pr.unknowns {
			off := math.Abs(*u.at-u.was) / sigmas[k]
			if u.optional && !u.fixed && off < least {
				weakest, least = k, off
			}
		}
		if weakest < 0 {
			break
		}
		u := &pr.unknowns[weakest]
		*u.at, u.fixed = u.was, true
		pr.descend(100)
	}

	r, sigmas := &Result{Plant: pr.plant, Envelope: described.Envelope, problem: pr}, pr.sigmas()
	var undetermined error
	r.Envelope.Gain = 0
	for k, u := range pr.unknowns {
		if u.name == "" {
			continue
		}
		e := Estimate{pr.plant.Movers[u.mover].Name, u.name, *u.at, sigmas[k], u.was, u.fixed}
		if u.fixed {
			e.Value, e.Sigma = free[k], freeSigmas[k]
		}
		r.Estimates = append(r.Estimates, e)
		if u.name == Gain {
			r.Envelope.Gain = max(r.Envelope.Gain, math.Ceil(100*(gainDrift+2*freeSigmas[k]/e.Value))/100)
		}
		if undetermined == nil {
			undetermined = e.inUnits(described).check()
		}
	}
	pr.simulate()
	for i := range pr.plant.Movers {
		pr.plant.Movers[i].Ramp = described.Movers[i].Ramp
	}
	if err := r.judgeMisses(); err != nil {
		return r, err
	}
	return r, undetermined
}

// align moves the speeds by whole periods against the readings, if that fits clearly better.
// A logger may stamp a command with the end of the time for which it stood, or sample it late.
func align(described *plant.Plant, fitted *problem) *problem {
	const furthest, clearly = 5, 25 // periods; a fall in the squared misses of five sigmas
	meanSquare := func(pr *problem) (float64, float64) {
		misses := pr.misses(nil)
		return floats.Dot(misses, misses) / float64(len(misses)), float64(len(misses))
	}
	best := fitted
	for _, way := range []int{1, -1} {
		for periods := 1; periods <= furthest; periods++ {
			trial := newProblem(described, fitted.trend.advanced(way*periods))
			if len(trial.unknowns) != len(best.unknowns) {
				break
			}
			trial.set(best.values())
			trial.descend(100)
			was, _ := meanSquare(best)
			is, count := meanSquare(trial)
			if !((was-is)*count > clearly*was) {
				break
			}
			best = trial
		}
	}
	return best
}

// check refuses an estimate that is too uncertain for the projector to rely on.
func (e Estimate) check() error {
	limits := map[string]float64{Gain: 0.04 * e.Value, Lag: max(2, 0.2*e.Value), Delay: max(2, 0.1*e.Value)}
	most, needed := limits[e.Name]
	if !needed || e.Sigma <= most {
		return nil
	}
	return fmt.Errorf("the trend does not determine the %s of %s (%.3g ± %.2g); "+
		"it needs several steps of that mover's speed by itself, "+
		"each of a tenth or more and held for longer than its delay and lag, such as flyball identify --live makes",
		e.Name, e.Mover, e.Value, e.Sigma)
}

// judgeMisses finds the noise, proposes the level error, and refuses a trend that strays from the best model.
func (r *Result) judgeMisses() error {
	pr := r.problem
	const remedy = "an upset, a valve or another mover acted, or a ramp in the plant file is wrong; " +
		"repeat the test, or choose a quiet part with --from and --to"
	for s := range pr.plant.Stores {
		store, readings := &pr.plant.Stores[s], pr.trend.Levels[s]
		g := store.Gauge
		miss := func(k int) float64 { return g.Out(readings[k]) - g.Out(pr.levels[s][k]) }
		noise, worst, at := summarise(readings, miss)
		r.Noise = append(r.Noise, noise)
		r.LevelErrors = append(r.LevelErrors, round(6*noise+math.Abs(worst), 2))
		_, levelError := describedSensor(store)
		if math.Abs(worst) > max(levelError/3, 5*noise/math.Sqrt(stretch)) {
			return fmt.Errorf("about %.0f s into the trend, %s is %v %s off the best model, "+
				"which noise cannot explain: %s",
				at, store.Name, round(worst, 2), g.Unit, remedy)
		}
	}
	for i, m := range pr.plant.Movers {
		readings, floor := pr.trend.Powers[i], largest(pr.trend.Powers[i])/10
		noise, worst, at := summarise(readings, func(k int) float64 {
			if pr.powerNoise[i][k] == 0 {
				return math.NaN()
			}
			return (readings[k] - pr.powers[i][k]) / max(readings[k], floor)
		})
		if math.Abs(worst) > max(mostPowerMiss, 5*noise/math.Sqrt(stretch)) {
			return fmt.Errorf("about %.0f s into the trend, the power of %s is %.0f%% off the best model: %s",
				at, m.Name, 100*worst, remedy)
		}
	}
	return nil
}

// summarise returns the sigma of some misses from one to the next, and their largest mean over a stretch with its time.
func summarise(readings []float64, miss func(k int) float64) (noise, worst, at float64) {
	var misses, times, changes []float64
	for k := range readings {
		m := miss(k)
		if known(m) {
			misses = append(misses, m)
			times = append(times, float64(k)*plant.Period)
		}
	}
	for k := 1; k < len(misses); k++ {
		changes = append(changes, misses[k]-misses[k-1])
	}
	for k := 0; k+stretch <= len(misses); k++ {
		mean := stat.Mean(misses[k:k+stretch], nil)
		if math.Abs(mean) > math.Abs(worst) {
			worst, at = mean, times[k+stretch/2]
		}
	}
	if len(changes) > 1 {
		noise = stat.StdDev(changes, nil) / math.Sqrt2
	}
	return noise, worst, at
}

func round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}
