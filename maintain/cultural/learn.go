package cultural

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// Generation is the state of a search after one more population has been evaluated.
type Generation struct {
	Best, Accepted, Mean float64                  // the objective: of the best scheme so far, the best fifth and all
	Shares               [len(Mechanisms)]float64 // of each mechanism among the accepted
}

type gene struct {
	Method
	cost float64
}

type individual struct {
	genes []gene // by step
	cost  float64
}

type search struct {
	*Scenario
	beliefs *Beliefs
	rng     *rand.Rand
	tried   []map[Method]bool    // by step
	costs   []map[Method]float64 // by step: a population repeats itself
	best    []gene               // by step: the exemplar, if there are beliefs
}

// Learn returns the best scheme that it finds, and how it got there.
// It uses the beliefs and adds to them; nil leaves a plain genetic algorithm.
func Learn(ctx context.Context, s *Scenario, beliefs *Beliefs, seed uint64) (Scheme, []Generation, error) {
	x := search{Scenario: s, beliefs: beliefs, rng: rand.New(rand.NewPCG(seed, 0x63756c74757265))}
	for _, step := range s.Steps {
		x.costs = append(x.costs, map[Method]float64{})
		x.tried = append(x.tried, map[Method]bool{})
		x.best = append(x.best, gene{beliefs.exemplar(s, step.Name), math.Inf(1)})
	}
	var population []individual
	var history []Generation
	for t := 1; t <= s.Generations; t++ {
		if ctx.Err() != nil {
			return Scheme{}, nil, ctx.Err()
		}
		var children []individual
		for k := range s.Population {
			children = append(children, x.child(population, k == s.Population-1))
		}
		// Among equals the young come first, so that a search drifts across a plateau.
		population = append(children, population...)
		slices.SortStableFunc(population, func(a, b individual) int { return cmp.Compare(a.cost, b.cost) })
		population = population[:s.Population]
		history = append(history, x.review(population, t))
	}
	scheme := Scheme{Format, map[string]Method{}}
	for step, g := range population[0].genes {
		scheme.Steps[s.Steps[step].Name] = g.Method
		if beliefs != nil {
			beliefs.Exemplars[s.Steps[step].Name] = g.Method
		}
	}
	return scheme, history, nil
}

// review describes a sorted population, and gives its best fifth to the beliefs.
func (x *search) review(population []individual, t int) Generation {
	g := Generation{Best: population[0].cost}
	accepted := int(math.Ceil(acceptedShare * float64(len(population))))
	byKind := map[string][]Method{}
	for rank, one := range population {
		g.Mean += one.cost / float64(len(population))
		if rank >= accepted {
			continue
		}
		g.Accepted += one.cost / float64(accepted)
		for step, gene := range one.genes {
			g.Shares[slices.Index(Mechanisms[:], gene.Mechanism)] += 1 / float64(accepted*len(x.Steps))
			byKind[x.Steps[step].Kind] = append(byKind[x.Steps[step].Kind], gene.Method)
		}
	}
	for kind, methods := range byKind {
		if x.beliefs != nil {
			x.beliefs.accept(x.Scenario, kind, methods, t)
		}
	}
	return g
}

// child breeds and evaluates an individual from parents that are sorted from the best.
// The objective is a sum over the steps, so an evaluation also shows each step's best method so far, its exemplar.
// Mutation starts from that, and the last child of a generation is made of the exemplars.
func (x *search) child(parents []individual, last bool) individual {
	child := individual{genes: make([]gene, len(x.Steps))}
	if len(parents) > 0 {
		pick := func() []gene { return parents[min(x.rng.IntN(len(parents)), x.rng.IntN(len(parents)))].genes }
		copy(child.genes, pick())
		other := pick()
		if x.rng.Float64() < x.Crossover {
			for step := range other {
				if x.rng.IntN(2) == 0 {
					child.genes[step] = other[step]
				}
			}
		}
	}
	for step := range child.genes {
		g, exemplar := &child.genes[step], x.best[step]
		switch {
		case exemplar.Mechanism != "" && (last || math.IsInf(exemplar.cost, 1)):
			g.Method = exemplar.Method
		case len(parents) == 0:
			g.Method = x.novel(step, Method{})
		case x.rng.Float64() < x.Mutation:
			g.Method = x.novel(step, cmp.Or(exemplar.Method, g.Method))
		}
		var ok bool
		if g.cost, ok = x.costs[step][g.Method]; !ok {
			g.cost = x.Cost(step, g.Method)
			x.costs[step][g.Method] = g.cost
		}
		child.cost += g.cost
		if x.beliefs != nil && g.cost <= exemplar.cost {
			x.best[step] = *g
		}
	}
	return child
}

// novel mutates a method, and goes on for a while if the result has been tried.
func (x *search) novel(step int, m Method) Method {
	m = x.mutate(step, m)
	for tries := 0; x.tried[step][m.plain()] && tries < 10; tries++ {
		m = x.mutate(step, m)
	}
	x.tried[step][m.plain()] = true
	return m
}

// plain is the same for methods that always do the same: a ladder of one price has no step and no direction.
func (m Method) plain() Method {
	if m.Rounds == 1 {
		return Method{Dutch, m.Floor, 0, 1}
	}
	return m
}

// mutate draws anew either the mechanism or one parameter.
func (x *search) mutate(step int, m Method) Method {
	kind, which := x.Steps[step].Kind, x.rng.IntN(4)
	if which == 3 || !m.Mechanism.auction() {
		m.Mechanism = x.beliefs.mechanism(kind, x.rng)
	}
	if !m.Mechanism.auction() {
		return Method{Mechanism: m.Mechanism}
	}
	for k, value := range m.parameters() {
		if k == which || *value == 0 {
			*value = x.beliefs.parameter(x.Scenario, kind, m.Mechanism, k, x.rng)
		}
	}
	return m
}
