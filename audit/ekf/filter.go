package ekf

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// What the filter assumes beyond the plant description. Sizes are one sigma, and times are in seconds.
const (
	// A gain wanders by 1% in a second, which follows a valve that moves by 15% every few minutes.
	// Its spread is wider than any envelope on purpose: the audit must not assume what the controller does.
	gainSpread, gainMemory = 0.3, 1800.0
	// A side flow comes and goes. Its spread is a share of the envelope's bound.
	sideSpread, sideMemory = 0.4, 30.0
	demandSpread           = 0.5 // as a share of its range
	// The power scale takes up the liquid's density and the signal's calibration.
	scaleSpread, scaleDrift = 0.03, 1e-4
	meteredSpread           = 0.01
	// A drive settles near its command, and a real lag is near the description's.
	slipSpread, slipDrift = 0.02, 2e-5
	hasteSpread           = 0.15
	// The time from a reading until the command that follows it acts, in periods.
	lateUsual, lateSpread = 0.1, 0.2

	jitter     = 0.3   // error of a ramp's progress in a step, as a share of it
	flowDoubt  = 0.03  // error of the flow law in a step, as a share of the flow's change
	levelDoubt = 0.05  // error of the balance in a step, as a share of the level sensor's noise
	restFlow   = 0.003 // what may still flow at the start, as a share of the flow at full speed
	anySpeed   = 0.3   // spread of a speed of which nothing is known
	resolution = 5e-4  // of a drive's signals, as a share of their value at full speed
	idleSpeed  = 0.15  // below it a drive's own losses swamp the shaft power
)

// storeStates says where a store's states lie in the state vector.
type storeStates struct {
	level, side int // the side flow includes any demand beyond the usual
	sideSpread  float64
}

// moverStates says where a mover's states lie in the state vector, and holds its constants for one period.
//
// Flow and gain are held as the drive sees them, multiplied by the power scale. The power reading is
// then linear in the states. Otherwise its slopes would move with the noise in the estimates, and the
// filter would take that for evidence of the scale: it ends up several percent off, and sure of itself.
type moverStates struct {
	speed, flow int
	gain        int // the flow at full speed over the description's, less one
	scale       int // the power signal over the power law's
	slip        int // the settled speed over the command, less one
	haste       int // the description's lag over the real one, less one
	pipe        pipe

	settle   float64 // share of the gap to the steady flow that closes
	perHaste float64 // what haste adds to settle
	endShare float64 // weight of the final flow in the mean flow
}

// filter is the forward pass. Its state is x, cov, nominal and the volumes in the model's pipes.
type filter struct {
	plant  *plant.Plant // as regular makes it
	stores []storeStates
	movers []moverStates
	late   int // the state for how late commands act
	states int // not counting those that only fill the last lanes

	x       []float64
	cov     symmetric
	model   *model.Model
	nominal []float64 // by mover: the flow at the description's gain

	tape tape

	irregular bool         // the description is not Continuous
	pulsed    []bool       // by mover: it is timed, so its signals change between two scans
	stock     []plant.Band // by store: the least that it may have held when the latest step began, and the estimate
	served    []float64    // by mover: the share of its flow for which it had material in that step, or -1 if it surely had enough

	// Scratch.
	noise            []float64 // by state: the sigma that this step adds
	commands, speeds []float64
	short            []shortfall
}

func newFilter(series *Series) *filter {
	p, rested := regular(series.plant), series.rested
	f := &filter{
		irregular: !series.plant.Continuous(), stock: make([]plant.Band, len(p.Stores)), served: slices.Repeat([]float64{-1}, len(p.Movers)),
		plant: p, model: model.New(p, plant.Period),
		commands: make([]float64, len(p.Movers)), speeds: make([]float64, len(p.Movers)),
		short: make([]shortfall, len(p.Movers)), nominal: make([]float64, len(p.Movers)),
	}
	var spreads []float64
	state := func(mean, spread float64) int {
		f.x, spreads = append(f.x, mean), append(spreads, spread)
		return len(f.x) - 1
	}
	f.late = state(lateUsual, lateSpread)
	for _, s := range p.Stores {
		side := math.Hypot(sideSpread*p.Envelope.SideFlow, demandSpread*s.Demand.Range.Width())
		f.stores = append(f.stores, storeStates{state(s.Setpoint, s.Capacity), state(0, side), side})
	}
	for i, m := range p.Movers {
		f.pulsed = append(f.pulsed, series.plant.Movers[i].TakesDuration())
		lags := plant.Period / m.Lag
		// What may be left, some seconds after it was switched off, of the mover's speed and flow.
		left := func(seconds float64) (speed, flow float64) {
			return max(1-seconds*m.Ramp, resolution), m.Gain * (restFlow + math.Exp(-max(seconds-1/m.Ramp, 0)/m.Lag)/2)
		}
		speed, flow := left(rested)
		_, inTransit := left(rested - m.Delay)
		settle := -math.Expm1(-lags)
		spread := scaleSpread
		if series.metered[i] {
			spread = meteredSpread
		}
		at := moverStates{
			speed: state(0, speed), flow: state(0, flow), gain: state(0, gainSpread),
			scale: state(1, spread), slip: state(0, slipSpread), haste: state(0, hasteSpread),
			pipe:   newPipe(m.Delay),
			settle: settle, perHaste: (1 - settle) * lags, endShare: 1/settle - 1/lags,
		}
		at.pipe.first = len(f.x)
		for range at.pipe.cells {
			state(0, inTransit*float64(at.pipe.width)*plant.Period)
		}
		f.movers = append(f.movers, at)
	}
	for f.states = len(f.x); len(f.x)%lanes != 0; {
		state(0, 1)
	}
	f.cov, f.noise = newSymmetric(len(f.x)), make([]float64, len(f.x))
	for i, spread := range spreads {
		f.cov.widen(i, spread)
	}
	return f
}

// flow returns a mover's real flow, and its slopes along the states.
func (f *filter) flow(mover int) (float64, [3]term) {
	at := &f.movers[mover]
	flow := f.x[at.flow] / f.x[at.scale]
	return flow, [3]term{{at.flow, 1 / f.x[at.scale]}, {at.scale, -flow / f.x[at.scale]}}
}

// checkpoint is a copy of a filter's state.
type checkpoint struct {
	x, cov  []float64
	model   *model.Model
	nominal []float64
}

func (f *filter) save() checkpoint {
	c := checkpoint{slices.Clone(f.x), slices.Clone(f.cov.data), model.New(f.plant, plant.Period), slices.Clone(f.nominal)}
	c.model.CopyFrom(f.model)
	return c
}

func (f *filter) restore(c checkpoint) {
	copy(f.x, c.x)
	copy(f.nominal, c.nominal)
	copy(f.cov.data, c.cov)
	f.model.CopyFrom(c.model)
}
