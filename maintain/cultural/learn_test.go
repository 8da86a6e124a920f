package cultural

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flyball-control/flyball/internal/testkit"
)

func example(t *testing.T, name string) *Scenario {
	text, err := os.ReadFile("../../examples/coordination/" + name + ".toml")
	if err != nil {
		t.Fatal(err)
	}
	s, err := ParseScenario(name, text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestPapersScenariosReachTheOptimum(t *testing.T) {
	for _, name := range []string{"paper-1", "paper-2"} {
		for _, excess := range []float64{0, 1} {
			s, reached := example(t, name), 0
			s.Weights.Excess = excess
			optimum := s.optimum()
			for seed := range uint64(100) {
				_, history, _ := Learn(t.Context(), s, NewBeliefs(), seed)
				if history[len(history)-1].Best < optimum+1e-9 {
					reached++
				}
			}
			t.Logf("%s, excess %v: %.3f in %d of 100", name, excess, optimum, reached)
			if reached < 95 {
				t.Fail()
			}
		}
	}
}

func TestBeliefsHalveTheEvaluations(t *testing.T) {
	testkit.SkipIfRaced(t)
	s, kept := example(t, "six"), NewBeliefs()
	optimum := s.optimum()
	if _, _, err := Learn(t.Context(), s, kept, 1000); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "beliefs.json")
	if err := Write(path, kept); err != nil {
		t.Fatal(err)
	}
	s.Generations = 20
	mean := func(beliefs func() *Beliefs) (evaluations float64) {
		const seeds = 20
		for seed := range uint64(seeds) {
			_, history, _ := Learn(t.Context(), s, beliefs(), seed)
			at := slices.IndexFunc(history, func(g Generation) bool { return g.Best <= 1.01*optimum })
			if at < 0 && beliefs() == nil {
				at = s.Generations // or more
			} else if at < 0 {
				t.Fatalf("seed %d ends at %v, and the optimum is %v", seed, history[len(history)-1].Best, optimum)
			}
			evaluations += float64((at+1)*s.Population) / seeds
		}
		return evaluations
	}
	with, reused := mean(NewBeliefs), mean(func() *Beliefs { b, _ := ReadBeliefs(path); return b })
	s.Generations = 80
	without := math.Inf(1)
	for _, rate := range []float64{0.5, 0.2, 0.1, 0.05} { // the plain algorithm gets whichever rate suits it
		s.Mutation = rate
		n := mean(func() *Beliefs { return nil })
		t.Logf("without beliefs, mutating at %v: at least %.0f", s.Mutation, n)
		without = min(without, n)
	}
	t.Logf("evaluations: %.0f without beliefs, %.0f with, %.0f with saved ones", without, with, reused)
	if with > without/2 || reused >= with {
		t.Fail()
	}
}

func TestMechanisms(t *testing.T) {
	type outcome struct {
		Winner int
		Tally
	}
	costs := Case{Unable, 18, 12, 30}
	for m, want := range map[Method]outcome{
		{Mechanism: ContractNet}: {2, Tally{4 + 1, 3 + 1, 4}},
		{Mechanism: Planning}:    {1, Tally{2, 1, 4}},
		{Dutch, 10, 10, 3}:       {1, Tally{2*4 + 1, 2 + 1, 4}}, // both bid at 20, and the plan breaks the tie
		{English, 5, 10, 4}:      {2, Tally{3*4 + 1, 3 + 2 + 1 + 1, 4}},
		{English, 10, 10, 2}:     {1, Tally{2*4 + 1, 2 + 1, 4}}, // both drop out together
		{Dutch, 5, 5, 2}:         {2, Tally{3*4 + 1, 3 + 1, 4}}, // too low, so a contract net follows
	} {
		winner, tally := m.Predict(costs)
		diff := cmp.Diff(want, outcome{winner, tally})
		if diff != "" {
			t.Errorf("%v: %s", m, diff)
		}
	}
}

func TestBadScenarioNamesThePlace(t *testing.T) {
	const text = "format = 1\nmutation = 2\nauctions.rounds = [3, 1]\nefforts.dutch.bid = 'tiny'\n" +
		"[steps.a]\nkind = 'ask'\ncosts = [[]]\n"
	_, err := ParseScenario("s.toml", []byte(text))
	for _, want := range []string{
		":2: mutation", ":3: auctions.rounds", ":4: efforts.dutch.bid", ":6: steps.a.kind", ":7: steps.a.costs",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

// optimum returns the least cost of any scheme. The steps are independent, so each is enumerated by itself.
func (s *Scenario) optimum() (total float64) {
	for step := range s.Steps {
		least := math.Inf(1)
		for _, mechanism := range Mechanisms {
			if !mechanism.auction() {
				least = min(least, s.Cost(step, Method{Mechanism: mechanism}))
				continue
			}
			for floor := s.Ranges[0][0]; floor <= s.Ranges[0][1]; floor++ {
				for rise := s.Ranges[1][0]; rise <= s.Ranges[1][1]; rise++ {
					for rounds := s.Ranges[2][0]; rounds <= s.Ranges[2][1]; rounds++ {
						least = min(least, s.Cost(step, Method{mechanism, floor, rise, rounds}))
					}
				}
			}
		}
		total += least
	}
	return total
}
