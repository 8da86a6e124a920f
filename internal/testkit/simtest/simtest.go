package simtest

import (
	"slices"
	"testing"

	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/grid"
	"github.com/flyball-control/flyball/safety"
	"github.com/flyball-control/flyball/sim"
)

// Config returns the controller of a template's site.
func Config(tb testing.TB, template string) control.Config {
	tb.Helper()
	return sitetest.Open(tb, sitetest.Write(tb, template)).Control
}

// LevelsOnly wires a plant with nothing but a run request, which is input 0, and its levels.
func LevelsOnly(p *plant.Plant) control.Config {
	unwired := slices.Repeat([]int{safety.Unwired}, len(p.Movers))
	config := control.Config{
		Plant:   p,
		Tags:    []string{"request"},
		Signals: safety.Signals{Speed: unwired, Power: unwired, FrozenAfter: make([]int, len(p.Stores))},
	}
	for s, store := range p.Stores {
		config.Tags, config.Level = append(config.Tags, store.Name), append(config.Level, 1+s)
	}
	return config
}

// CircuitSites returns the cip template's site on each of its circuits.
func CircuitSites(tb testing.TB, overrides ...string) (sites []*site.Site) {
	for _, circuit := range sitetest.Circuits {
		sites = append(sites, sitetest.Load(tb, append(overrides, "circuit="+circuit)...))
	}
	return sites
}

// UpsetProcess returns a site's plant, with the upsets of a campaign until a time.
func UpsetProcess(s *site.Site, seed uint64, seconds float64) *sim.Process {
	process := sim.NewProcess(s.Control.Plant, seed)
	process.Upsets = sim.BenchmarkUpsets(s.Control.Plant, seed, sim.StartUpSeconds, seconds)
	return process
}

// PolicyFunc makes a function a policy.
type PolicyFunc func(o *policy.Observation, speeds []float64)

// Propose implements policy.Policy.
func (f PolicyFunc) Propose(o *policy.Observation, speeds []float64) { f(o, speeds) }

// RuleOn returns the simplest rule that serves the demand: half of a mover's range while its store is under 40% full.
func RuleOn(p *plant.Plant) policy.Policy {
	return PolicyFunc(func(o *policy.Observation, speeds []float64) {
		for i, m := range p.Movers {
			speeds[i] = p.Command(i, SimpleRule(i, grid.State{To: o.Levels[m.To].Value / p.Stores[m.To].Capacity}))
		}
	})
}

// SimpleRule is the rule of RuleOn, as the action of a grid's agent.
func SimpleRule(_ int, s grid.State) float64 {
	if s.To < 0.4 {
		return 0.5
	}
	return 0
}
