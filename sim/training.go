package sim

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/train"
	"github.com/flyball-control/flyball/safety"
)

// Training returns an environment of plants that range a little beyond the given
// circuits, which must have passed safety.Check, so that one policy serves them all.
func Training(config control.Config, circuits []*plant.Plant) train.Environment {
	config.Mode, config.Circuits = audit.Auto, nil
	return func(seed uint64) (train.Run, error) {
		rng := rand.New(rand.NewPCG(seed, 0x747261696e))
		config := config
		config.Plant = drawPlant(circuits, rng)
		process := NewProcess(config.Plant, rng.Uint64())
		// Upsets begin at once here: a real plant is already off its model when the run starts.
		process.Upsets = BenchmarkUpsets(config.Plant, rng.Uint64(), -60*plant.Period, CampaignSeconds)
		process.Density = 1 + 0.02*rng.NormFloat64()*float64(rng.IntN(2))
		for s, store := range config.Plant.Stores {
			process.Stores[s].Level += (rng.Float64() - 0.5) * store.Ideal.Width() * float64(rng.IntN(2))
		}
		run := &trainingRun{loop: NewLoop(config, process), end: CampaignSeconds * (0.5 + rng.Float64()/2)}
		run.loop.Request = true
		run.observation = run.loop.sense()
		return run, nil
	}
}

// drawPlant takes gains from one circuit, lags from anywhere between two and delays likewise, and stretches each.
func drawPlant(circuits []*plant.Plant, rng *rand.Rand) *plant.Plant {
	pick := func() *plant.Plant { return circuits[rng.IntN(len(circuits))] }
	stretch := func() float64 { return math.Pow(1.25, 2*rng.Float64()-1) }
	// Half of the draws stay at one of the two ends.
	blend := func() float64 { return plant.Band{High: 1}.Clamp(2*rng.Float64() - 0.5) }
	for range 20 {
		p := *pick()
		p.Movers = slices.Clone(p.Movers)
		lagA, lagB, lagShare, lagStretch := pick(), pick(), blend(), stretch()
		delayA, delayB, delayShare, delayStretch := pick(), pick(), blend(), stretch()
		for i := range p.Movers {
			m := &p.Movers[i]
			m.Gain *= math.Sqrt(stretch())
			m.Lag = lagStretch * (lagShare*lagA.Movers[i].Lag + (1-lagShare)*lagB.Movers[i].Lag)
			m.Delay = delayStretch * (delayShare*delayA.Movers[i].Delay + (1-delayShare)*delayB.Movers[i].Delay)
		}
		if safety.Check(&p) == nil {
			return &p
		}
	}
	return pick()
}

type trainingRun struct {
	loop        *Loop
	observation *policy.Observation
	end         float64 // runs differ in length, or all the actors would start together for ever
}

func (r *trainingRun) Observation() *policy.Observation { return r.observation }

func (r *trainingRun) Truth() *plant.Model { return r.loop.Process.Model }

func (r *trainingRun) Step(proposal []float64) bool {
	r.loop.Scan.Proposal = append(r.loop.Scan.Proposal, proposal...)
	r.loop.act()
	inCharge := r.loop.Scan.State == audit.Running && r.loop.Scan.Mode == audit.Auto
	if r.observation = r.loop.sense(); r.loop.Process.Time() >= r.end {
		r.observation = nil
	}
	return inCharge
}
