package sim

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/grid"
	"github.com/flyball-control/flyball/policy/train/evolve"
)

var (
	learnerSeeds = flag.Int("learner-seeds", 0, "trainings by each learner in TestLearners; with 0, one short one")
	gridSeeds    = flag.Int("grid-seeds", 10, "episodes from each kind of start in TestShippedGrids")
)

func bulkSite(tb testing.TB) *site.Site { return sitetest.Open(tb, sitetest.Write(tb, "bulk")) }

func summary(t *testing.T, s *site.Site, newPolicy func() policy.Policy, runs Runs) map[string]float64 {
	t.Helper()
	result, err := Campaign(t.Context(), s.Control, newPolicy, runs)
	if err != nil {
		t.Fatal(err)
	}
	return result.Summary()
}

func TestShippedGrids(t *testing.T) {
	testkit.SkipIfRaced(t)
	s := bulkSite(t)
	if s.Uncertified != nil {
		t.Error(s.Uncertified)
	}
	for random, least := range map[bool]float64{false: 14.9, true: 14.6} {
		count := *gridSeeds
		if random { // one start in five has too little in the source for the whole episode, so fewer say nothing
			count = max(count, 100)
		}
		got := summary(t, s, s.NewPolicy, Runs{100, count, Conditions{RandomStart: random}})
		if t.Log("random start:", random, got); got["fitness"] < least || got["volume_violations"] > 0 {
			t.Fail()
		}
	}
	for percent := 10.0; percent <= 25; percent++ {
		demand := percent / 100
		got := summary(t, s, s.NewPolicy, Runs{100, 1, Conditions{Demand: &demand}})
		power := got["power_kw"] / (0.140 + 3.07*demand)
		if t.Logf("%v L/s: power %.4f of the steady least, %v", demand, power, got); got["delivered_percent"] < 99 || got["overflow_litres"] > 0 || math.Abs(power-1) > 0.02 {
			t.Fail()
		}
	}
}

// unguarded returns the fitness of an episode as the paper tests it, with no projector and no noise.
func unguarded(p *plant.Plant, act func(mover int, s grid.State) float64, conditions Conditions, seed uint64) (fitness float64) {
	process := NewProcess(p, seed)
	conditions.apply(process, seed)
	g := game{NewLedger(process), make([]float64, len(p.Stores)), make([]float64, len(p.Movers)), nil}
	for range EpisodeDecisions {
		for i := range p.Movers {
			g.commands[i] = grid.Command(p, i, act(i, grid.StateOf(p, i, g.Levels())))
		}
		g.ledger.Hold(g.commands)
		for i := range p.Movers {
			fitness += g.ledger.Utility(i) / EpisodeDecisions
		}
	}
	return fitness
}

func simpleRule(_ int, s grid.State) float64 {
	if s.To < 0.4 {
		return 0.5
	}
	return 0
}

// TestLearners prints the rows of the manual's table. Whatever a learner comes up with, the projector must keep it within the limits.
func TestLearners(t *testing.T) {
	testkit.SkipIfRaced(t)
	s := bulkSite(t)
	p := s.Control.Plant
	for _, learner := range append([]evolve.Learner{"rule"}, evolve.Learners...) {
		var figures [6][]float64
		for seed := range uint64(max(*learnerSeeds, 1)) {
			options, began := evolve.Options{Learner: learner, Seed: seed + 1, Generations: evolve.DefaultGenerations}, time.Now()
			if *learnerSeeds == 0 {
				options.Generations = 30
			}
			act, newPolicy := simpleRule, func() policy.Policy { return ruleOn(p) }
			if learner != "rule" {
				result, err := evolve.Train(t.Context(), Practice(s.Control, s.Plant.Circuits), options)
				if err != nil {
					t.Fatal(err)
				}
				act = func(mover int, s grid.State) float64 { return result.Policy.Agents[mover].Action(s) }
				newPolicy = func() policy.Policy { bound, _ := result.Policy.Bind(p); return bound }
			}
			seconds, random := time.Since(began).Seconds(), 0.0
			starts := 10 + 90*min(*learnerSeeds, 1)
			for start := range uint64(starts) {
				random += unguarded(p, act, Conditions{RandomStart: true}, 100+start) / float64(starts)
			}
			guarded := summary(t, s, newPolicy, Runs{First: 100 + seed, Count: 1})
			for k, x := range []float64{unguarded(p, act, Conditions{}, 0), random, guarded["fitness"], guarded["delivered_percent"], guarded["overridden_percent"], seconds} {
				figures[k] = append(figures[k], x)
			}
			if learner == evolve.Episodes && guarded["fitness"] < 14.9 || guarded["overflow_litres"] > 0 || guarded["volume_violations"] > 0 {
				t.Errorf("%s with seed %d: %v", learner, options.Seed, guarded)
			}
		}
		var cells []string
		for k, values := range figures {
			mean, spread := stat.MeanStdDev(values, nil)
			cells = append(cells, fmt.Sprintf("%.[1]*[2]f ± %.[1]*[3]f", 2-k/3, mean, spread))
		}
		t.Logf("| %s | %s |", learner, strings.Join(cells, " | "))
	}
}

func TestGridTrainingDoesNotDependOnTheCores(t *testing.T) {
	testkit.SkipIfRaced(t)
	s := bulkSite(t)
	var texts [2][]byte
	for k := range texts {
		before := runtime.GOMAXPROCS(1 + 2*k)
		result, err := evolve.Train(t.Context(), Practice(s.Control, s.Plant.Circuits), evolve.Options{Learner: evolve.Episodes, Seed: 3, Generations: 2})
		if runtime.GOMAXPROCS(before); err != nil {
			t.Fatal(err)
		}
		texts[k], _ = result.Policy.Encode()
	}
	if !bytes.Equal(texts[0], texts[1]) {
		t.Error("the policies differ")
	}
}

func TestCertificateRefusesGridsThatAreFitAndDeliverLittle(t *testing.T) {
	testkit.SkipIfRaced(t)
	s := bulkSite(t)
	capped := func() policy.Policy {
		learned := s.NewPolicy()
		return policyFunc(func(o *policy.Observation, speeds []float64) {
			learned.Propose(o, speeds)
			speeds[4] = min(speeds[4], 0.5)
		})
	}
	if err := new(Verdict).examine(t.Context(), s.Control, capped); err == nil || !strings.Contains(err.Error(), "0.18 L/s it delivers 84.") {
		t.Error(err)
	}
}

// The demand jumps, gains move, and for a while the first mover is switched off, so that the stores behind it run empty.
func TestFlowsOfSwitchedAndTimedMoversAreReconstructed(t *testing.T) {
	testkit.SkipIfRaced(t)
	for _, template := range []string{"bulk", "tanks"} {
		s, book := sitetest.Open(t, sitetest.Write(t, template)), newLogbook(t, t.TempDir())
		p := s.Control.Plant
		last := len(p.Stores) - 1
		process, most := upsetProcess(s, 1, 3000), p.Stores[last].Demand.Range.High
		process.Demands = []Upset{{300, 500, plant.Outside, last, 0}, {500, 2500, plant.Outside, last, most}}
		var truth [][]float64
		book.run(s, process, 3000, func(l *Loop) {
			flows := make([]float64, len(p.Movers))
			if second := len(truth); second == 600 || second == 2000 {
				l.Scan.Orders = []audit.Order{{Kind: audit.ModeOrder, Target: map[int]string{600: "manual", 2000: "fallback"}[second]}}
			} else if second == 601 {
				l.Scan.Orders = []audit.Order{{Kind: audit.MoveOrder, Target: p.Movers[0].Name}}
				for _, m := range p.Movers[1:] {
					l.Scan.Orders = append(l.Scan.Orders, audit.Order{Kind: audit.MoveOrder, Target: m.Name, Value: 0.7})
				}
			}
			truth, l.Stepped = append(truth, flows), func() {
				for i, m := range process.Movers {
					flows[i] += m.Left / plant.Period
				}
			}
		})
		var step int
		var seen, covered, miss, total float64
		for flow, err := range runs.Flows(book.open().Records("cip-1"), logfile.Filter{}) {
			if err != nil || !flow.Consistent || flow.Run.End != runs.Stopped {
				t.Fatal(template, err, flow.Consistent, flow.Run.Cause)
			}
			for i, e := range flow.Movers {
				want := truth[max(step-1, 0)][i]
				if p.Movers[i].Lag > 0 { // its estimate is of a moment, and the truth of a step
					want = (want + truth[step][i]) / 2
				}
				if seen++; e.Band().Contains(want) {
					covered++
				}
				if step < 600 || step > 2600 { // a mover that may be starved has only an honest band
					miss, total = miss+math.Abs(e.Value-want), total+want
				}
			}
			step++
		}
		if t.Logf("%s: accuracy %.1f%%, coverage %.1f%%", template, 100-100*miss/total, 100*covered/seen); miss > 0.07*total || covered < 0.9*seen {
			t.Fail()
		}
	}
}
