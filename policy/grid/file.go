package grid

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

// Kind is how a policy file names this family.
const Kind = "grid"

// Limits on a grid.
const (
	MaxPoints = 4096
	MaxAction = 1000 // either way
)

// Frozen is a trained policy.
type Frozen struct {
	policy.Header
	Training Training `json:"training"`
	Agents   []Grid   `json:"agents"`
}

// Training records how a policy was made.
type Training struct {
	Learner  string             `json:"learner"`
	Seed     uint64             `json:"seed"`
	Settings map[string]float64 `json:"settings,omitempty"`
}

// New returns a policy of some grids for a plant.
func New(p *plant.Plant, grids []Grid) *Frozen {
	return &Frozen{Header: policy.Header{Format: policy.Format, Kind: Kind, Period: p.Interval()}, Agents: grids}
}

// Encode returns the text of the policy's file, with a point on each line.
func (f *Frozen) Encode() ([]byte, error) {
	text, err := json.Marshal(f)
	text = bytes.ReplaceAll(text, []byte(`{"mover":`), []byte("\n"+`{"mover":`))
	return append(bytes.ReplaceAll(text, []byte(`{"from":`), []byte("\n "+`{"from":`)), '\n'), err
}

// Check returns what is wrong with a policy that was read from a file.
func (f *Frozen) Check() error {
	if len(f.Agents) == 0 {
		return errors.New("the policy has no agents")
	}
	for k, g := range f.Agents {
		if slices.ContainsFunc(f.Agents[:k], func(other Grid) bool { return other.Mover == g.Mover }) {
			return fmt.Errorf("two agents drive the mover %q", g.Mover)
		}
		if err := g.check(); err != nil {
			return fmt.Errorf("agent %q: %w", g.Mover, err)
		}
	}
	return nil
}

func (g *Grid) check() error {
	if len(g.Points) == 0 || len(g.Points) > MaxPoints {
		return fmt.Errorf("it has %d points, and needs from 1 to %d", len(g.Points), MaxPoints)
	}
	allowed := plant.Band{Low: 1e-9, High: 1}
	if !allowed.Contains(g.Softness) {
		return fmt.Errorf("its softness is %v, and must be from %v to %v", g.Softness, allowed.Low, allowed.High)
	}
	for k, point := range g.Points {
		share := plant.Band{High: 1}
		if !share.Contains(point.From) || !share.Contains(point.To) || math.Abs(point.Action) > MaxAction {
			return fmt.Errorf("point %d needs levels from 0 to 1, and an action within ±%d", k+1, MaxAction)
		}
	}
	return nil
}

// NeedsPower is false: a grid sees only levels.
func (*Frozen) NeedsPower() bool { return false }

// Describe writes a line of tab-separated cells for each fact about the policy.
func (f *Frozen) Describe(w io.Writer) {
	fmt.Fprintf(w, "training\tlearner %s, seed %d%s\n",
		f.Training.Learner, f.Training.Seed, policy.Pairs(f.Training.Settings))
	for _, g := range f.Agents {
		_, coverage := g.Hull()
		fmt.Fprintf(w, "mover\t%s, with %d points that cover %.0f%% of its two levels\n",
			g.Mover, len(g.Points), 100*coverage)
	}
}

// Model implements the evaluation of one mover's grid, or the first's for "".
// Its inputs are the two levels, as shares of capacity.
func (f *Frozen) Model(mover string) (policy.Model, error) {
	k := slices.IndexFunc(f.Agents, func(g Grid) bool { return mover == "" || g.Mover == mover })
	if k < 0 {
		return policy.Model{}, fmt.Errorf("the policy has no agent for a mover %q; flyball policy show lists them",
			mover)
	}
	return policy.Model{Inputs: 2, Outputs: []string{"action"}, Bits: 64, Apply: func(x, y []float64) error {
		share := plant.Band{High: 1}
		if !share.Contains(x[0]) || !share.Contains(x[1]) {
			return errors.New("a grid takes two levels as shares of capacity, from 0 to 1")
		}
		y[0] = f.Agents[k].Action(State{x[0], x[1]})
		return nil
	}}, nil
}
