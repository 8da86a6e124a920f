package evolve

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flyball-control/flyball/internal/cores"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/grid"
)

const (
	evolvedPoints   = 24
	evolvedSoftness = 0.02 // about the square of the points' spacing, which leaves the surface no dimples

	offspring = 20 // in mirrored pairs
	trials    = 4  // episodes for each; the same for all of a generation, and new for the next

	// A grid's genes are a lift of its whole surface and a tilt along each level, and then each point's own action.
	sharedGenes                    = 3
	liftSigma, tiltSigma, ownSigma = 0.25, 1.0, 0.1
	sigmaRate                      = 0.15
	// fading is the share of a point's own action that is lost in each generation,
	// so that only what episodes keep rewarding stays.
	fading = 0.05
)

// cost is what evolution lessens. Utility alone can be nearly full while half of the demand goes unmet.
func cost(o Outcome, scorer plant.Scorer) float64 {
	offset := 0.3 * o.Offset
	if scorer == plant.Regulation {
		offset = 3 * math.Sqrt(o.Offset)
	}
	return 3 - o.Utility + offset + o.Travel + 2*o.Short + o.Overridden + 10*o.Lost
}

// evolve is a separable natural evolution strategy: the parent moves towards its better
// offspring, and each gene's sigma grows or shrinks as the better ones strayed more or less.
func (r *Result) evolve(ctx context.Context, env Environment, options Options, rng *rand.Rand) error {
	var parent, sigmas []float64
	for _, g := range r.Policy.Agents {
		parent = append(parent, 0, 0, 0)
		sigmas = append(sigmas, liftSigma, tiltSigma, tiltSigma)
		for _, point := range g.Points {
			parent = append(parent, point.Action)
			sigmas = append(sigmas, ownSigma)
		}
	}
	// The result is the mean of the last parents, which averages out the luck of their episodes.
	mean := make([]float64, len(parent))
	averaged := (options.Generations + 5) / 6
	for generation := range options.Generations {
		steps := mirrored(len(parent), rng)
		firstSeed := rng.Uint64() / trials * trials
		costs, err := cores.Map(ctx, offspring, func(k int) (sum float64, _ error) {
			genes := floats.MulTo(make([]float64, len(parent)), sigmas, steps[k])
			floats.Add(genes, parent)
			child := express(r.Policy, genes)
			for seed := range uint64(trials) {
				sum += cost(env.Try(child, firstSeed+seed), env.Plant().Scorer)
			}
			return sum / trials, nil
		})
		if err != nil {
			return err
		}
		weights := rankWeights(costs)
		for g := range parent {
			var move, widen float64
			for k, step := range steps {
				move += weights[k] * step[g]
				widen += weights[k] * (step[g]*step[g] - 1)
			}
			parent[g] += sigmas[g] * move
			sigmas[g] *= math.Exp(sigmaRate * widen)
		}
		fade(r.Policy, parent)
		if generation >= options.Generations-averaged {
			floats.AddScaled(mean, 1/float64(averaged), parent)
		}
		slices.Sort(costs)
		r.Cost = append(r.Cost, costs[offspring/2])
		if options.Progress != nil {
			options.Progress(float64(generation+1) / float64(options.Generations))
		}
	}
	r.Policy = express(r.Policy, mean)
	r.Policy.Training.Settings["generations"] = float64(options.Generations)
	r.Policy.Training.Settings["offspring"] = offspring
	return nil
}

// mirrored draws the offspring's steps from the parent, in sigmas.
func mirrored(genes int, rng *rand.Rand) (steps [][]float64) {
	for range offspring / 2 {
		step := make([]float64, genes)
		for g := range step {
			step[g] = rng.NormFloat64()
		}
		steps = append(steps, step, floats.ScaleTo(make([]float64, genes), -1, step))
	}
	return steps
}

// rankWeights gives the better half weights that fall with the logarithm of their rank,
// less an equal share for all, so they add up to 0.
func rankWeights(costs []float64) []float64 {
	order, weights := make([]int, len(costs)), make([]float64, len(costs))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(costs[a], costs[b]) })
	for rank, k := range order {
		weights[k] = max(0, math.Log(float64(len(costs)/2+1)/float64(rank+1)))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	floats.AddConst(-1/float64(len(costs)), weights)
	return weights
}

// express returns the policy that has the points of another, and the actions that some genes give them.
func express(like *grid.Frozen, genes []float64) *grid.Frozen {
	f := *like
	f.Agents = nil
	for _, g := range like.Agents {
		g.Softness = evolvedSoftness
		g.Points = slices.Clone(g.Points)
		for k, p := range g.Points {
			action := genes[0] + genes[1]*(p.From-0.5) + genes[2]*(p.To-0.5) + genes[sharedGenes+k]
			g.Points[k].Action = plant.Band{Low: -grid.MaxAction, High: grid.MaxAction}.Clamp(action)
		}
		f.Agents = append(f.Agents, g)
		genes = genes[sharedGenes+len(g.Points):]
	}
	return &f
}

// fade draws each point's own action towards the mean of its grid's.
func fade(like *grid.Frozen, genes []float64) {
	for _, g := range like.Agents {
		own := genes[sharedGenes:][:len(g.Points)]
		mean := floats.Sum(own) / float64(len(own))
		for k := range own {
			own[k] += fading * (mean - own[k])
		}
		genes = genes[sharedGenes+len(own):]
	}
}
