package training

import (
	"math"
	"math/rand/v2"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/grid"
	"github.com/flyball-control/flyball/policy/train/evolve"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/campaign"
	"github.com/flyball-control/flyball/sim/closedloop"
)

// practice implements evolve.Environment.
type practice struct {
	config   control.Config
	circuits []*plant.Plant
}

// Grids returns the environment in which grids learn to serve all the given circuits, which must have passed
// safety.Check.
func Grids(config control.Config, circuits []*plant.Plant) evolve.Environment {
	config.Mode, config.Circuits, config.Permissives = audit.Auto, nil, nil
	return &practice{config, circuits}
}

func (e *practice) Plant() *plant.Plant { return e.circuits[0] }

// game implements evolve.Game.
type game struct {
	ledger                      *sim.Ledger
	levels, commands, utilities []float64
}

func (e *practice) Play(seed uint64) evolve.Game {
	p := e.circuits[seed%uint64(len(e.circuits))]
	process := sim.NewProcessInSteps(p, seed, sim.ThroughputSteps)
	campaign.Conditions{RandomStart: true}.Apply(process, seed)
	return &game{
		ledger:    sim.NewLedger(process),
		levels:    make([]float64, len(p.Stores)),
		commands:  p.SetpointSpeeds(),
		utilities: make([]float64, len(p.Movers)),
	}
}

func (g *game) Levels() []float64 {
	for s, store := range g.ledger.Process.Stores {
		g.levels[s] = store.Level
	}
	return g.levels
}

func (g *game) Act(actions []float64) []float64 {
	p := g.ledger.Process.Plant()
	for i, action := range actions {
		if !p.Movers[i].Paced {
			g.commands[i] = p.Command(i, action)
		}
	}
	g.ledger.Hold(g.commands)
	for i := range g.utilities {
		g.utilities[i] = g.ledger.Utility(i)
	}
	return g.utilities
}

// Try has four kinds of episode. Half begin at the setpoints and half anywhere within the limits. The first has
// the usual demand and the described gains; in the others the gains are off, and the demand lies in a third of
// its range and changes half-way.
func (e *practice) Try(candidate *grid.Frozen, seed uint64) (o evolve.Outcome) {
	rng, kind, config := rand.New(rand.NewPCG(seed, 0x7072616374696365)), int(seed%4), e.config
	p := e.circuits[rng.IntN(len(e.circuits))]
	config.Plant = p
	process, decisions := sim.NewProcessInSteps(p, seed, 1), practiceDecisions(p)
	end := float64(decisions) * p.Interval()
	for s, store := range p.Stores {
		start := store.Limits.Low + (0.02+0.94*rng.Float64())*store.Limits.Width()
		if kind%2 == 1 && !store.Source() {
			process.Fill(s, start)
		}
		demand := func(third int) float64 {
			return store.Demand.Range.Low + store.Demand.Range.Width()*(float64(third)+rng.Float64())/3
		}
		if kind > 0 && store.Demand.Any() {
			third := int(seed/4%3) + kind
			early := sim.StoreUpset(0, end/2, s, demand(third%3))
			late := sim.StoreUpset(end/2, end, s, demand((third+1)%3))
			process.Demands = append(process.Demands, early, late)
		}
	}
	if kind > 0 {
		process.Upsets = sim.BenchmarkUpsets(p, seed, -60*plant.Period, end)
	}

	learned, _ := candidate.Bind(p) // it was made for this plant
	loop := closedloop.New(config, process)
	tally := campaign.NewTally(process)
	before := make([]float64, len(p.Movers))
	loop.Request = true
	loop.Stepped = tally.Add
	o.Lost = 1
	for process.Time() < end && o.Lost > 0 {
		if tally.Play(loop, learned, seed) != nil {
			break
		}
		for i, command := range loop.Scan.Output {
			if p.Movers[i].TakesSpeed() {
				o.Travel += math.Abs(command-before[i]) / float64(len(before)*decisions)
			}
			before[i] = command
		}
		for _, s := range p.Order {
			offset := (process.Stores[s].Level - p.Stores[s].Setpoint) / p.Stores[s].Limits.Width()
			o.Offset += offset * offset / float64(len(p.Order)*decisions)
		}
		o.Lost = 1 - process.Time()/end
	}
	t := tally.Score()
	o.Utility = t.Fitness / float64(len(p.Movers))
	o.Short = 1 - t.DeliveredPercent/100
	o.Overridden = t.OverriddenPercent / 100
	return o
}

// practiceDecisions is the length of an episode: twice the time that the usual flow takes to fill every store,
// within bounds.
func practiceDecisions(p *plant.Plant) int {
	fill := 0.0
	for _, s := range p.Order {
		fill += p.Stores[s].Capacity / p.Throughput(s)
	}
	seconds := plant.Band{Low: sim.CampaignSeconds, High: 2 * sim.CampaignSeconds}.Clamp(2 * fill)
	return max(20, int(math.Ceil(seconds/p.Interval())))
}
