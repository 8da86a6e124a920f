package cultural

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/internal/tomlfile"
)

// Format is the version of scenarios, schemes and beliefs.
const Format = 1

// Limits on a scenario.
const (
	MaxAgents = 256
	MaxCases  = 200
	MaxSteps  = 200
)

// Kinds lists the kinds of step.
var Kinds = []string{"consult", "assign", "inform", "request"}

// Step is one sub-conversation.
type Step struct {
	Name  string `toml:"-"`
	Kind  string `toml:"kind"`
	Cases []Case `toml:"costs"`
}

// Scenario is a system of conversations, and how to search it.
type Scenario struct {
	Steps                   []Step
	Weights                 Weights
	Efforts                 map[Mechanism]Effort
	Ranges                  [3][2]int // of an auction's floor, step and rounds
	Population, Generations int
	Crossover, Mutation     float64
}

var levels = map[string]float64{"low": 0.2, "medium": 0.6, "high": 1}

// ParseScenario reads the text of a scenario's file.
func ParseScenario(name string, text []byte) (*Scenario, error) {
	doc := struct {
		Format                  int
		Population, Generations int
		Crossover, Mutation     float64
		Weights                 Weights
		Auctions                struct{ Floor, Step, Rounds []int }
		Efforts                 map[string]map[string]string
		Steps                   map[string]Step
	}{Population: 20, Generations: 50, Crossover: 0.7, Mutation: 0.5, Weights: Weights{1, 1, 1}}
	f, err := tomlfile.Decode(name, text, Format, &doc)
	if err != nil {
		return nil, err
	}
	s := &Scenario{
		Weights: doc.Weights, Population: doc.Population, Generations: doc.Generations,
		Crossover: doc.Crossover, Mutation: doc.Mutation,
		Ranges: [3][2]int{{5, 15}, {5, 20}, {1, 5}},
		// A sealed bid has to be worked out and written up, where an auction's is a yes.
		Efforts: map[Mechanism]Effort{
			ContractNet: {0.6, 0.6, 1, 0.6, 0.6, 0.2}, English: {0.2, 0.2, 0.2, 0.2, 0.2, 0.2},
			Dutch: {0.2, 0.2, 0.2, 0.2, 0.2, 0.2}, Planning: {1, 0.2, 0.2, 0.6, 0.2, 0.2},
		},
	}
	within := func(key string, value, low, high float64) {
		if f.Has(key) {
			f.Between(key, value, low, high, "a number")
		}
	}
	within("population", float64(s.Population), 5, 1000)
	within("generations", float64(s.Generations), 1, 10_000)
	within("crossover", s.Crossover, 0, 1)
	within("mutation", s.Mutation, 0, 1)
	within("weights.processing", s.Weights.Processing, 0, 1e6)
	within("weights.communication", s.Weights.Communication, 0, 1e6)
	within("weights.excess", s.Weights.Excess, 0, 1e6)
	for k, given := range [][]int{doc.Auctions.Floor, doc.Auctions.Step, doc.Auctions.Rounds} {
		key, most := "auctions."+[]string{"floor", "step", "rounds"}[k], []int{100, 100, MaxRounds}[k]
		if len(given) == 2 && 1 <= given[0] && given[0] <= given[1] && given[1] <= most {
			s.Ranges[k] = [2]int(given)
		} else if f.Has(key) {
			f.Problemf(key, "give [low, high], from 1 to %d; state costs in a larger unit if need be", most)
		}
	}
	for mechanism, acts := range doc.Efforts {
		s.readEffort(f, mechanism, acts)
	}
	for _, name := range tomlfile.Names(f, "steps", doc.Steps) {
		step, key := doc.Steps[name], "steps."+name
		step.Name = name
		step.Kind = strings.ToLower(step.Kind)
		if !slices.Contains(Kinds, step.Kind) {
			f.Problemf(key+".kind", "choose one of %s", strings.Join(Kinds, ", "))
		}
		if len(step.Cases) == 0 || len(step.Cases) > MaxCases || slices.ContainsFunc(step.Cases, Case.invalid) {
			f.Problemf(key+".costs", "give 1 to %d cases, each a list of what it would cost 1 to %d agents, "+
				"with %d for one that cannot", MaxCases, MaxAgents, Unable)
		}
		s.Steps = append(s.Steps, step)
	}
	if len(s.Steps) == 0 || len(s.Steps) > MaxSteps {
		f.Problemf("steps", "give 1 to %d tables such as [steps.condition_assign]", MaxSteps)
	}
	return s, f.Err()
}

func (c Case) invalid() bool {
	outOfRange := func(cost float64) bool { return cost != Unable && !(cost >= 0 && cost <= 1e9) }
	return len(c) == 0 || len(c) > MaxAgents || slices.ContainsFunc(c, outOfRange)
}

func (s *Scenario) readEffort(f *tomlfile.File, name string, acts map[string]string) {
	mechanism := Mechanism(strings.ToLower(name))
	e, known := s.Efforts[mechanism]
	if !known {
		f.Problemf("efforts."+name, "choose among %v", Mechanisms)
		return
	}
	fields := map[string]*float64{
		"setup": &e.Setup, "choice": &e.Choice, "preparation": &e.Preparation,
		"call": &e.Call, "bid": &e.Bid, "result": &e.Result,
	}
	for act, level := range acts {
		field := fields[strings.ToLower(act)]
		effort := levels[strings.ToLower(level)]
		if field == nil || effort == 0 {
			f.Problemf("efforts."+name+"."+act, "set one of %s to low, medium or high", tomlfile.Choices(fields))
		} else {
			*field = effort
		}
	}
	s.Efforts[mechanism] = e
}

// Measure puts cases from past conversations in the place of the stated ones, and leaves out the steps that have none.
func (s *Scenario) Measure(past map[string][]Case) {
	stated := s.Steps
	s.Steps = nil
	for _, name := range slices.Sorted(maps.Keys(past)) {
		step := Step{Name: name, Cases: past[name]}
		k := slices.IndexFunc(stated, func(s Step) bool { return s.Name == name })
		if k >= 0 {
			step.Kind = stated[k].Kind
		}
		step.Kind = cmp.Or(step.Kind, "assign")
		s.Steps = append(s.Steps, step)
	}
}
