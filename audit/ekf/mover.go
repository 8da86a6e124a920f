package ekf

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// nudge is the change of speed over which the plant's laws are differenced.
const nudge = 1e-6

// shortfall is how much lower a drive's speed is in a step, for each period by which its new command is late.
type shortfall struct{ mean, end float64 }

// command hands a mover's estimate and command to the model. A drive whose command is unknown is expected to hold its speed.
func (f *filter) command(i int, before, command float64) {
	at, state := &f.movers[i], &f.model.Movers[i]
	state.Speed, state.Gain = max(f.x[at.speed], 0), (1+f.x[at.gain])/f.x[at.scale]
	state.Flow, _ = f.flow(i)
	f.commands[i], f.short[i] = state.Speed, shortfall{}
	if math.IsNaN(command) {
		return
	}
	follows, most := max(1+f.x[at.slip], 0), f.plant.Movers[i].Ramp*plant.Period
	f.commands[i] = max(command, 0) * follows
	if math.IsNaN(before) {
		return
	}
	reach := plant.Band{Low: state.Speed - most, High: state.Speed + most}
	f.short[i].mean = reach.Clamp(f.commands[i]) - reach.Clamp(before*follows)
	if !reach.Contains(f.commands[i]) {
		f.short[i].end = f.short[i].mean
	}
}

// depart takes the part of a mover's step that depends on the old state.
func (f *filter) depart(i, step int) {
	m, at := &f.plant.Movers[i], &f.movers[i]
	if at.pipe.cells > 0 {
		cell, share := at.pipe.outlet(step)
		f.linear(f.stores[m.To].level, cell, share)
		f.linear(cell, cell, 1-share)
	}
	f.carry(i, step, 1-at.endShare, 0)
	settle, _ := f.approach(i)
	steady := f.plant.SteadyFlow(i, f.speeds)
	f.slope(at.flow, at.flow, 1-settle)
	f.slope(at.flow, at.gain, settle*steady)
	// Only the gap that the speeds explain: the rest is the filter's own correction, which says nothing about the lag.
	f.slope(at.flow, at.haste, at.perHaste*(1+f.x[at.gain])*(steady-f.nominal[i]))
	f.nominal[i] += settle * (steady - f.nominal[i])
	for j := range f.movers {
		f.slope(at.flow, f.movers[j].speed, settle*f.perSpeed(i, j)/2)
	}
}

// drive moves a mover's speed, and works out how well that is known.
func (f *filter) drive(i int, command float64) {
	at, most := &f.movers[i], f.plant.Movers[i].Ramp*plant.Period
	gap, sigma := math.Abs(f.commands[i]-f.x[at.speed]), math.Sqrt(max(f.cov.diagonal(at.speed), 0))
	f.x[at.speed] = f.speeds[i]
	if math.IsNaN(command) {
		f.noise[at.speed] = min(most, max(anySpeed-sigma, 0))
		return
	}
	if gap <= most { // the drive arrives, wherever it came from
		f.slope(at.speed, at.speed, 0)
		f.slope(at.speed, at.slip, command)
	}
	f.linear(at.speed, f.late, -f.short[i].end)
	// Timing decides how far a long ramp has got, so there the measured speed counts for more than the command.
	undone := min(gap+2*sigma, most) - (1-jitter)*most
	f.noise[at.speed] = max(min(undone, gap+sigma), resolution)
}

// arrive takes the part of a mover's step that depends on the new speeds.
func (f *filter) arrive(i, step int) {
	m, at := &f.plant.Movers[i], &f.movers[i]
	settle, gap := f.approach(i)
	unmodelled, perLate := (settle-at.settle)*gap, 0.0
	for j, short := range f.short {
		perSpeed := f.perSpeed(i, j)
		f.slope(at.flow, f.movers[j].speed, settle*perSpeed/2)
		unmodelled -= settle * perSpeed * short.mean * f.x[f.late]
		perLate -= perSpeed * (short.mean - short.end/2) // the rest comes through the new speed
	}
	f.slope(at.flow, f.late, settle*perLate)
	f.x[at.flow] += at.settle*gap + unmodelled
	f.carry(i, step, at.endShare, unmodelled/f.x[at.scale])

	f.noise[at.flow] = settle * (flowDoubt*math.Abs(gap) + resolution*m.Gain)
	f.noise[at.scale], f.noise[at.slip] = scaleDrift, slipDrift
	f.wander(at.gain, gainKept, gainSpread)
}

// approach returns the share of the gap to its steady flow that a mover closes in this step, and that gap.
func (f *filter) approach(i int) (settle, gap float64) {
	at := &f.movers[i]
	change := f.x[at.scale]*f.model.Movers[i].Flow - f.x[at.flow]
	return at.settle + at.perHaste*f.x[at.haste], change / at.settle
}

// perSpeed returns the slope of mover i's steady flow along the speed of mover j.
func (f *filter) perSpeed(i, j int) float64 {
	if j != i && f.plant.Movers[i].Coupling[j] == 0 {
		return 0
	}
	speed, steady := f.speeds[j], f.plant.SteadyFlow(i, f.speeds)
	f.speeds[j] += nudge
	change := f.plant.SteadyFlow(i, f.speeds) - steady
	f.speeds[j] = speed
	return (1 + f.x[f.movers[i].gain]) * change / nudge
}

// carry takes a share of a period of a mover's flow from its source and sends it on its way.
// Of the mean it moves only unmodelled, the part of the flow that the plant model has not carried.
func (f *filter) carry(i, step int, share, unmodelled float64) {
	m, at := &f.plant.Movers[i], &f.movers[i]
	_, terms := f.flow(i)
	send := func(state int, seconds float64) {
		for _, t := range terms[:2] {
			f.slope(state, t.state, seconds*t.slope)
		}
		f.x[state] += seconds * unmodelled
	}
	if m.From != plant.Outside {
		send(f.stores[m.From].level, -share*plant.Period)
	}
	switch {
	case at.pipe.cells > 0:
		send(at.pipe.inlet(step), share*plant.Period)
	case m.To != plant.Outside:
		send(f.stores[m.To].level, share*plant.Period)
	}
}
