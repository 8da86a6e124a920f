package sim

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// The steps of the true plant in one period.
const (
	FineSteps = 10
	// throughputSteps is part of the definition of the throughput scorer's figures.
	throughputSteps = 2
)

// Upset acts from Start to End, in seconds. It scales a mover's gain by Size, or
// lets Size L/s into a store. The other of Mover and Store is plant.Outside.
type Upset struct {
	Start, End   float64
	Mover, Store int
	Size         float64
}

// Process is the true plant.
type Process struct {
	*model.Model
	Upsets []Upset
	// Demands, if there are any, say what is asked of a store in place of its usual demand, in L/s.
	Demands []Upset
	// Wear takes the share Size from a mover's flow. It slips back inside the pump, so the power does not fall with it, but grows rougher.
	Wear []Upset
	// Density scales the drives' power, as a heavier liquid or a miscalibrated drive would.
	Density float64

	substeps, steps int
	noise           *rand.Rand
}

// NewProcess returns a plant at rest with its levels at their setpoints. The seed is that of its instruments' noise.
func NewProcess(p *plant.Plant, seed uint64) *Process {
	if p.Scorer == plant.Throughput {
		return NewProcessInSteps(p, seed, throughputSteps)
	}
	return NewProcessInSteps(p, seed, FineSteps)
}

// NewProcessInSteps is NewProcess with a chosen number of steps in a period.
func NewProcessInSteps(p *plant.Plant, seed uint64, substeps int) *Process {
	return &Process{Model: model.New(p, plant.Period/float64(substeps)), Density: 1, substeps: substeps, noise: rand.New(rand.NewPCG(seed, 0x6e6f697365))}
}

// Reroute changes to another circuit of a plant that is at rest.
func (p *Process) Reroute(circuit *plant.Plant) {
	stores := p.Stores
	p.Model = model.New(circuit, plant.Period/float64(p.substeps))
	copy(p.Stores, stores)
}

// Time returns the seconds that the process has run.
func (p *Process) Time() float64 { return float64(p.steps) * plant.Period / float64(p.substeps) }

// Substep holds the speed commands for one step, and reports whether that completed a period.
func (p *Process) Substep(commands []float64) bool {
	for i := range p.Movers {
		p.Movers[i].Gain = 1
	}
	for s := range p.Stores {
		p.Stores[s].Side = 0
	}
	now := p.Time()
	for _, u := range p.Demands {
		p.Stores[u.Store].Demand = p.Plant().Stores[u.Store].Demand.Usual
	}
	for _, u := range p.Demands {
		if now >= u.Start && now < u.End {
			p.Stores[u.Store].Demand = u.Size
		}
	}
	for k := range p.Upsets {
		switch u := &p.Upsets[k]; {
		case now < u.Start || now >= u.End:
		case u.Mover != plant.Outside:
			p.Movers[u.Mover].Gain *= u.Size
		default:
			p.Stores[u.Store].Side += u.Size
		}
	}
	for _, u := range p.Wear {
		p.Movers[u.Mover].Gain *= 1 - p.wear(u)
	}
	p.Step(commands)
	p.steps++
	return p.steps%p.substeps == 0
}

// ReadLevel returns a reading of a store's level.
func (p *Process) ReadLevel(store int) float64 {
	return p.Stores[store].Level + p.Plant().Stores[store].LevelNoise*p.noise.NormFloat64()
}

// ReadSpeed returns a drive's speed signal.
func (p *Process) ReadSpeed(mover int) float64 { return p.Movers[mover].Speed * p.driveError(mover) }

// ReadPower returns a drive's power signal.
func (p *Process) ReadPower(mover int) float64 {
	state := &p.Movers[mover]
	flow, miss := state.Flow, p.driveError(mover)
	for _, u := range p.Wear {
		if u.Mover == mover {
			flow, miss = flow/(1-p.wear(u)), miss+ripple*p.wear(u)*p.noise.NormFloat64()
		}
	}
	return p.Density * p.Plant().Movers[mover].PowerAt(state.Speed, flow) * miss
}

// ripple is the sigma of a worn pump's power, as a share of that, for each share of its flow that it has lost. It is an assumption.
const ripple = 0.2

func (p *Process) wear(u Upset) float64 {
	if now := p.Time(); now < u.Start || now >= u.End {
		return 0
	}
	return u.Size
}

func (p *Process) driveError(mover int) float64 {
	return 1 + p.Plant().Movers[mover].DriveNoise*p.noise.NormFloat64()
}

// BenchmarkUpsets draws the upsets of a campaign between two times: one every 60 to 100 s.
// Either a mover's gain moves by 37.5 to 75% of the envelope and stays until its next
// upset, or half to all of the envelope's side flow enters or leaves for 20 to 40 s.
func BenchmarkUpsets(p *plant.Plant, seed uint64, from, to float64) []Upset {
	rng := rand.New(rand.NewPCG(seed, 0x757073657473))
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	var upsets []Upset
	for t := from + between(20, 60); t < to; t += between(60, 100) {
		swing := math.Copysign(between(0.5, 1), between(-1, 1))
		target := rng.IntN(len(p.Movers) + len(p.Stores))
		if store := target - len(p.Movers); store >= 0 {
			upsets = append(upsets, Upset{t, t + between(20, 40), plant.Outside, store, swing * p.Envelope.SideFlow})
			continue
		}
		for k := range slices.Backward(upsets) {
			if upsets[k].Mover == target {
				upsets[k].End = t
				break
			}
		}
		upsets = append(upsets, Upset{t, math.Inf(1), target, plant.Outside, 1 + 0.75*swing*p.Envelope.Gain})
	}
	return upsets
}

// Truth is the true state of a process at one moment.
type Truth struct {
	Time     float64
	Levels   []float64 // by store
	Flows    []float64 // by mover
	Commands []float64 // by mover: those held up to this moment
}

// Read fills a Truth, reusing its slices.
func (p *Process) Read(t *Truth, commands []float64) {
	t.Time, t.Levels, t.Flows, t.Commands = p.Time(), t.Levels[:0], t.Flows[:0], append(t.Commands[:0], commands...)
	for _, store := range p.Stores {
		t.Levels = append(t.Levels, store.Level)
	}
	for _, mover := range p.Movers {
		t.Flows = append(t.Flows, mover.Flow)
	}
}
