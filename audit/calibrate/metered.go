package calibrate

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// metered is a run that the meter saw some of.
type metered struct {
	*runs.Run
	mover  int         // the one with the meter
	flows  []float64   // by step: the meter's while running, and otherwise NaN
	speeds [][]float64 // by step and mover, from the commands
	powers [][]float64 // likewise, as recorded
}

// newMetered returns nil if the meter saw none of the run.
func newMetered(run *runs.Run, mover int, meter *Meter) *metered {
	m := &metered{Run: run, mover: mover, flows: slices.Repeat([]float64{math.NaN()}, run.Series.Len())}
	seen := false
	for _, scan := range run.Scans {
		flow := meter.at(scan.Wall)
		if scan.State == audit.Running && !math.IsNaN(flow) {
			m.flows[scan.Step] = flow
			seen = true
		}
	}
	if !seen {
		return nil
	}
	drives := model.New(run.Plant, plant.Period)
	commands := make([]float64, len(run.Plant.Movers))
	for step := range run.Series.Len() {
		at := run.Series.At(step)
		speeds := make([]float64, len(commands))
		for i, command := range at.Commands {
			speeds[i] = drives.Movers[i].Speed
			if !math.IsNaN(command) {
				commands[i] = command
			}
		}
		m.speeds = append(m.speeds, speeds)
		m.powers = append(m.powers, slices.Clone(at.Powers))
		drives.Step(commands)
	}
	return m
}

// differs reports whether two runs cannot share a calibration.
func (m *metered) differs(other *metered) bool {
	samePump := func(a, b plant.Mover) bool { return a.Name == b.Name && a.Power == b.Power }
	return m.Simulated != other.Simulated || !slices.EqualFunc(m.Plant.Movers, other.Plant.Movers, samePump)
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

// flowsByLevels reconstructs another mover's flow from the levels and the metered mover's power alone.
func (m *metered) flowsByLevels(mover int, meteredScale float64) []float64 {
	scales := slices.Repeat([]float64{math.NaN()}, len(m.Plant.Movers))
	scales[m.mover] = meteredScale
	result := m.smooth(scales)

	// The filter has its own idea of the metered flow's size, which the meter overrules.
	var byMeter, byFilter float64
	for step, flow := range m.flows {
		if !math.IsNaN(flow) {
			byMeter += flow
			byFilter += result.Flows[m.mover][step].Value
		}
	}
	flows := make([]float64, len(m.flows))
	for step := range flows {
		flows[step] = result.Flows[mover][step].Value * byMeter / byFilter
	}
	return flows
}
