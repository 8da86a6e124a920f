package calibrate

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

const (
	fewestSeconds = 120 // of running, on a circuit
	// mostError is the error in percent that may be left. More is not a matter of scale.
	mostError = 5
)

// metered is a run with the meter's flow in each step in which it was running, and otherwise NaN.
type metered struct {
	*runs.Run
	mover  int
	flows  []float64
	speeds [][]float64 // by step and mover, from the commands
	powers [][]float64 // likewise, as recorded
}

// Fit returns a calibration for each circuit on which the meter saw a run in one history. The error names any for which it could make none.
func Fit(records iter.Seq2[*audit.Record, error], filter logfile.Filter, meter *Meter, mover string) (all runs.Calibrations, failure error) {
	from, to := meter.Span()
	if filter.From.IsZero() {
		filter.From = from.Add(-time.Duration(ekf.MaxSteps) * time.Second)
	}
	var circuits [][]*metered
	for run, err := range runs.Split(records, filter, nil) {
		if err != nil {
			return nil, err
		}
		if run.Series == nil || run.Began.After(to) {
			continue
		}
		i := run.Plant.Mover(mover)
		if i == plant.Outside || run.Plant.Movers[i].Power.PerFlow == 0 {
			return nil, fmt.Errorf("the plant has no mover %q with a power law; name the metered pump with --mover", mover)
		}
		m := newMetered(run, i, meter)
		k := slices.IndexFunc(circuits, func(c []*metered) bool { return c[0].Plant.Circuit == run.Plant.Circuit })
		switch {
		case m == nil:
		case k < 0:
			circuits = append(circuits, []*metered{m})
		default:
			circuits[k] = append(circuits[k], m)
		}
	}
	for _, circuit := range circuits {
		if c, err := fit(circuit); err != nil {
			failure = errors.Join(failure, fmt.Errorf("circuit %s: %w", circuit[0].Plant.Circuit, err))
		} else {
			c.Meter = meter.name
			all = append(all, c)
		}
	}
	return all, failure
}

// newMetered returns nil if the meter saw none of the run.
func newMetered(run *runs.Run, mover int, meter *Meter) *metered {
	m, seen := &metered{Run: run, mover: mover, flows: slices.Repeat([]float64{math.NaN()}, run.Series.Len())}, false
	for _, scan := range run.Scans {
		if flow := meter.at(scan.Wall); scan.State == audit.Running && !math.IsNaN(flow) {
			m.flows[scan.Step], seen = flow, true
		}
	}
	if !seen {
		return nil
	}
	model, commands := model.New(run.Plant, plant.Period), make([]float64, len(run.Plant.Movers))
	for step := range run.Series.Len() {
		at, speeds := run.Series.At(step), make([]float64, len(commands))
		for i, command := range at.Commands {
			if speeds[i] = model.Movers[i].Speed; !math.IsNaN(command) {
				commands[i] = command
			}
		}
		m.speeds, m.powers = append(m.speeds, speeds), append(m.powers, slices.Clone(at.Powers))
		model.Step(commands)
	}
	return m
}

// smooth reconstructs the flows with each power signal divided by its scale. NaN leaves a signal out.
func (m *metered) smooth(scales []float64) *ekf.Result {
	for step, powers := range m.powers {
		for i, power := range powers {
			m.Series.At(step).Powers[i] = power / scales[i]
		}
	}
	return ekf.Smooth(m.Series)
}

// scale returns a mover's recorded power over its law's, at the flows that a function gives for each run.
func scale(all []*metered, mover int, flowsOf func(*metered) func(step int) float64) float64 {
	var recorded, law float64
	for _, m := range all {
		flow := flowsOf(m)
		for step, metered := range m.flows {
			if power := m.powers[step][mover]; !math.IsNaN(metered + power) {
				recorded, law = recorded+power, law+m.Plant.Movers[mover].PowerAt(m.speeds[step][mover], flow(step))
			}
		}
	}
	return recorded / law
}

// compare returns the mean error of the metered flow's reconstruction in percent, and the seconds compared.
func compare(all []*metered, scales []float64) (percent float64, seconds int) {
	var missed, total float64
	for _, m := range all {
		for step, e := range m.smooth(scales).Flows[m.mover] {
			if flow := m.flows[step]; !math.IsNaN(flow) {
				missed, total, seconds = missed+math.Abs(e.Value-flow), total+math.Abs(flow), seconds+1
			}
		}
	}
	return math.Round(1e4*missed/total) / 100, seconds
}

func fit(all []*metered) (runs.Calibration, error) {
	first, p := all[0], all[0].Plant
	c := runs.Calibration{
		Controller: first.Snapshot.Controller, Circuit: p.Circuit, Simulated: first.Simulated, Date: first.Began.UTC(),
		Mover: p.Movers[first.mover].Name, Drives: map[string]runs.Drive{},
	}
	if slices.ContainsFunc(all, func(m *metered) bool {
		return m.Simulated != first.Simulated || !slices.EqualFunc(m.Plant.Movers, p.Movers, func(a, b plant.Mover) bool { return a.Name == b.Name && a.Power == b.Power })
	}) {
		return c, errors.New("its runs are not all on the same pumps and power laws; choose some with --from, --to or --run")
	}
	scales := slices.Repeat([]float64{1}, len(p.Movers))
	if c.Before, c.Seconds = compare(all, scales); c.Seconds < fewestSeconds {
		return c, fmt.Errorf("the meter saw only %d s of running; give it at least %d", c.Seconds, fewestSeconds)
	}
	for _, m := range all {
		m.Series.Calibrated(m.mover)
	}
	alone := slices.Repeat([]float64{math.NaN()}, len(scales))
	alone[first.mover] = scale(all, first.mover, func(m *metered) func(int) float64 { return func(step int) float64 { return m.flows[step] } })
	if math.IsNaN(alone[first.mover]) {
		return c, fmt.Errorf("the log has no power reading of %s, so there is nothing to correct; wire one", c.Mover)
	}
	for i, mover := range p.Movers {
		if mover.Power.PerFlow == 0 {
			continue
		}
		if scales[i] = alone[i]; i != first.mover {
			scales[i] = scale(all, i, func(m *metered) func(int) float64 {
				result := m.smooth(alone)
				// The filter has its own idea of the metered flow's size, which the meter overrules.
				var seen, told float64
				for step, flow := range m.flows {
					if !math.IsNaN(flow) {
						seen, told = seen+flow, told+result.Flows[m.mover][step].Value
					}
				}
				return func(step int) float64 { return result.Flows[i][step].Value * seen / told }
			})
		}
		if math.IsNaN(scales[i]) { // it has no power tag
			scales[i] = 1
			continue
		}
		if scales[i] = math.Round(1e4*scales[i]) / 1e4; !(math.Abs(math.Log(scales[i])) <= math.Log(runs.MostCorrection)) {
			return c, fmt.Errorf("by this meter %s's power is %.2f times its law, which is no small error; check the meter's unit and place, or fit the law with flyball identify", mover.Name, scales[i])
		}
		c.Drives[mover.Name] = runs.Drive{Law: mover.Power, Scale: scales[i]}
	}
	if c.After, _ = compare(all, scales); !(c.After <= mostError) {
		return c, fmt.Errorf("an error of %.1f%% is left, from %.1f%%; check the meter's clock and place, or fit the plant with flyball identify", c.After, c.Before)
	}
	return c, nil
}
