package qnet

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/nn"
)

// Describe implements policy.Frozen.
func (f *Frozen) Describe(w io.Writer) {
	fmt.Fprintf(w, "filters\tlevel %v, power %v\n", f.Filters.Level, f.Filters.Power)
	fmt.Fprintf(w, "training\tseed %d, step %d%s\n",
		f.Training.Seed, f.Training.Steps, policy.Pairs(f.Training.Settings))
	for _, gate := range f.Training.Gates {
		fmt.Fprintf(w, "gate\t%s: %d runs without a violation, at step %d\n", gate.Stage, gate.Runs, gate.Step)
	}
	for _, agent := range f.Agents {
		fmt.Fprintf(w, "mover\t%s, with layers of %v\n  inputs\t%s\n",
			agent.Mover, agent.Network.Sizes(), agent.describeInputs())
		if agent.Speeds != nil {
			fmt.Fprintf(w, "  speeds\t%v\n", agent.Speeds)
		} else {
			fmt.Fprintf(w, "  increments\t%v L/s\n", agent.Increments)
		}
		from := f.Training.Imported[agent.Mover]
		if from != "" {
			fmt.Fprintf(w, "  imported\tfrom the file with sha256 %s\n", from)
		}
	}
}

// Model implements policy.Frozen.
func (f *Frozen) Model(mover string) (policy.Model, error) {
	agent, err := f.Agent(cmp.Or(mover, f.Agents[0].Mover))
	if err != nil {
		return policy.Model{}, err
	}
	return Model(agent.Network.Net), nil
}

// Model returns a network as a function that gives its Q-values, and then its choice.
func Model(n *nn.Net) policy.Model {
	batch := n.NewBatch(1)
	in, values := batch.Input(0), batch.Output(0)
	var names []string
	for k := range values {
		names = append(names, fmt.Sprint("q", k))
	}
	apply := func(inputs, outputs []float64) error {
		for k, x := range inputs {
			in[k] = float32(x)
		}
		n.Forward(batch)
		for k, q := range values {
			outputs[k] = float64(q)
		}
		action := Best(values)
		outputs[len(values)] = float64(action)
		if action < 0 {
			return errors.New("this row's inputs are so large that the network gives no number; " +
				"scale them as it was trained")
		}
		return nil
	}
	return policy.Model{Inputs: len(in), Outputs: append(names, "action"), Bits: 32, Apply: apply}
}
