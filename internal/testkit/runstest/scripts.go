package runstest

import (
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant/model"
)

// Well is 40 minutes of the well template. Its inflow steps every 5 minutes, and its pumps start and stop by level.
// One pump is worn, and both lift further than described.
func Well(tb testing.TB) Hydraulic {
	tb.Helper()
	commands := make([]float64, 2)
	script := func(second int, truth *model.Model) []float64 {
		truth.Stores[0].Inflow = []float64{25, 58, 55, 20, 10, 45, 30, 35}[second/300%8]
		truth.Movers[0].Gain = 0.85
		level := truth.Plant().Stores[0].Gauge.Out(truth.Stores[0].Level)
		for i, start := range []float64{2.3, 2.7} {
			truth.Movers[i].ExtraHead = -0.3
			if level > start {
				commands[i] = 0.95
			}
			if level < start-0.7 {
				commands[i] = 0
			}
		}
		return commands
	}
	return Hydraulic{Plant: string(planttest.Text(tb, "well")), Seconds: 2400, Script: script}
}

// Station is an hour of the station template. Its inflow steps each quarter of an hour.
// One pump has lost a fifth of its flow, and another gives its place to a third half-way.
func Station(tb testing.TB) Hydraulic {
	tb.Helper()
	script := func(second int, truth *model.Model) []float64 {
		truth.Stores[0].Inflow = []float64{1100, 1250, 1700, 1500}[second/900%4]
		truth.Movers[1].Gain = 0.8
		if second < 1800 {
			return []float64{0.97, 1, 0, 0, 0, 0, 0}
		}
		return []float64{0, 1, 0, 0, 0.96, 0, 0}
	}
	return Hydraulic{Plant: string(planttest.Text(tb, "station")), Seconds: 3600, Script: script}
}

// Quadruple is 15 minutes of the quadruple template, with steps of both pumps. One pump is weak, and one drain wide.
func Quadruple(tb testing.TB) Hydraulic {
	tb.Helper()
	script := func(second int, truth *model.Model) []float64 {
		truth.Movers[0].Gain = 0.9
		truth.Drains[1].Gain = 1.05
		return []float64{0.3 + 0.05*float64(second/100%2), 0.33 - 0.05*float64(second/170%2)}
	}
	return Hydraulic{Plant: string(planttest.Text(tb, "quadruple")), Seconds: 900, Script: script}
}

// weirs has a header tank that is built to run over into a sump, which a submerged pipe joins to a third tank.
// A valve empties the header, and two pumps fill and empty the third tank.
const weirs = `
format = 1
name = "Weirs"
scorer = "level"
[units]
level = "m"
[stores.header]
area = 1
height = 1
elevation = 3
limits = [0.2, 1]
setpoint = 0.8
level_noise = 0.002
inflow = { usual = 4, range = [0, 8] }
overflow = "sump"
[stores.sump]
area = 2
height = 2
limits = [0.2, 1.9]
level_noise = 0.002
[stores.side]
area = 2
height = 2
limits = [0.2, 1.9]
setpoint = 1
level_noise = 0.002
[drains.link]
from = "sump"
to = "side"
area = 0.005
submerged = true
[movers.valve]
from = "header"
discharge = 2
valve = { kv = 70 }
stroke = 20
[movers.feed]
to = "side"
gain = 6
ramp = 0.2
lag = 2
[movers.draw]
from = "side"
gain = 6
ramp = 0.2
lag = 2
[envelope]
gain = 0.05
head = 0.05
level_error = 0.02
side_flow = 0
side_volume = 0
`

// Weirs is 20 minutes of a plant with a valve, an overflow that comes and goes, and a drain that runs both ways.
func Weirs() Hydraulic {
	script := func(second int, truth *model.Model) []float64 {
		truth.Movers[0].Gain = 0.9
		if second/300%2 == 0 {
			return []float64{0.2, 0, 0.5}
		}
		return []float64{0.75, 0.3, 0}
	}
	return Hydraulic{Plant: weirs, Seconds: 1200, Script: script}
}
