package evolve

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/grid"
)

// Learner names a way to learn.
type Learner string

// The learners.
const (
	BestResponse Learner = "best-response" // fixed cells, and random trials
	Gradient     Learner = "gradient"      // fixed cells, and trials along the slope of the utility
	Momentum     Learner = "momentum"      // the same, with the slope smoothed
	Dynamic      Learner = "dynamic"       // points where the plant has been, and random trials
	Evolution    Learner = "evolution"     // the same, with trials bred from the nearby points
	Transfer     Learner = "transfer"      // the same, with trials of other agents' points too
	Episodes     Learner = "episodes"      // Transfer, and then evolution against whole episodes
)

// Learners lists them all, the default last.
var Learners = []Learner{BestResponse, Gradient, Momentum, Dynamic, Evolution, Transfer, Episodes}

// DefaultGenerations gives a policy fit to ship.
const DefaultGenerations = 120

// Environment is a simulated plant. It is safe for concurrent use, and a seed decides all that happens in an episode.
type Environment interface {
	// Plant returns the description, on its first circuit.
	Plant() *plant.Plant
	// Play begins an episode with no projector, from random levels.
	Play(seed uint64) Game
	// Try runs a policy through the decision function.
	// The seeds 0 to 3, or any four like them modulo 4, make a fair mix of starts and demands.
	Try(candidate *grid.Frozen, seed uint64) Outcome
}

// Game is an episode in which the agents learn.
type Game interface {
	Levels() []float64 // by store
	// Act holds an action from 0 to 1 for each free mover until the next decision, and returns each mover's utility.
	Act(actions []float64) (utilities []float64)
}

// Outcome is how a policy did in an episode.
type Outcome struct {
	Utility float64 // the mean over movers and decisions, from 0 to 3
	Offset  float64 // the mean square of the levels' errors, as shares of their limits' widths
	// Travel is the mean change of speed from one decision to the next. A mover that only switches or pulses has none.
	Travel float64
	// As shares:
	Short      float64 // of the demand that was not met
	Overridden float64 // of the scans in which the projector changed the action
	Lost       float64 // of the episode that came after a trip or a stop
}

// Options says what to train.
type Options struct {
	Learner     Learner
	Seed        uint64
	Generations int // of the learner Episodes
	// Progress, if set, is called now and then with the share that is done.
	Progress func(done float64)
}

// Result is a policy and its learning curves.
type Result struct {
	Policy  *grid.Frozen
	Fitness []float64 // of each episode of the agents' own learning, exploration included
	Cost    []float64 // the median of each generation
}

// The paper's schedule. Exploration begins each episode at 1.
const (
	gameEpisodes  = 9
	gameDecisions = 1000
	paperSoftness = 3.5e-5
)

var exploreDecay = math.Pow(0.55, 2.0/gameDecisions)

// agent learns one mover's grid from its own utility.
type agent interface {
	// try returns an action that is worth a trial.
	try(s grid.State, rng *rand.Rand) float64
	// learn takes the utility of an action that was chosen in a state.
	learn(s grid.State, action, utility float64)
	// best returns the grid so far, which is the agent's own.
	best() *grid.Grid
}

// Train learns a policy. It fails only when the context ends.
func Train(ctx context.Context, env Environment, options Options) (*Result, error) {
	p := env.Plant()
	rng := rand.New(rand.NewPCG(options.Seed, 0x67726964))
	agents := newAgents(p, options.Learner)
	result := new(Result)
	for range gameEpisodes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result.Fitness = append(result.Fitness, play(p, env.Play(rng.Uint64()), agents, rng))
	}
	var grids []grid.Grid
	for _, a := range agents {
		if options.Learner == Episodes && a != nil {
			a.(*population).thin(evolvedPoints)
		}
		if a != nil {
			grids = append(grids, *a.best())
		}
	}
	result.Policy = grid.New(p, grids)
	result.Policy.Training = grid.Training{
		Learner:  string(options.Learner),
		Seed:     options.Seed,
		Settings: map[string]float64{"episodes": gameEpisodes},
	}
	if options.Learner == Episodes {
		if err := result.evolve(ctx, env, options, rng); err != nil {
			return nil, err
		}
	}
	for _, g := range result.Policy.Agents {
		for k, point := range g.Points {
			state := grid.State{From: round(point.From), To: round(point.To)}
			g.Points[k] = grid.Point{State: state, Action: round(point.Action)}
		}
	}
	return result, nil
}

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }

// newAgents returns an agent for each mover, or nil if it is paced.
func newAgents(p *plant.Plant, learner Learner) []agent {
	agents, peers := make([]agent, len(p.Movers)), new([]*population)
	for i, m := range p.Movers {
		empty := grid.Grid{Mover: m.Name, Softness: paperSoftness}
		switch {
		case m.Paced:
		case learner == BestResponse || learner == Gradient || learner == Momentum:
			agents[i] = &cells{Grid: empty, learner: learner}
		default:
			own := &population{Grid: empty, breeds: learner != Dynamic, peers: peers}
			agents[i] = own
			if learner == Transfer || learner == Episodes {
				*peers = append(*peers, own)
			}
		}
	}
	return agents
}

// play lets the agents learn for one episode, and returns its fitness.
func play(p *plant.Plant, game Game, agents []agent, rng *rand.Rand) (fitness float64) {
	states := make([]grid.State, len(agents))
	actions := make([]float64, len(agents))
	explore := 1.0
	for range gameDecisions {
		for i, a := range agents {
			states[i] = grid.StateOf(p, i, game.Levels())
			switch {
			case a == nil:
			case rng.Float64() < explore:
				actions[i] = plant.Band{High: 1}.Clamp(a.try(states[i], rng))
			default:
				actions[i] = a.best().Action(states[i])
			}
		}
		for i, utility := range game.Act(actions) {
			fitness += utility / gameDecisions
			if agents[i] != nil {
				agents[i].learn(states[i], actions[i], utility)
			}
		}
		explore *= exploreDecay
	}
	return fitness
}
