package qnet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Agent returns the agent that drives a mover.
func (f *Frozen) Agent(mover string) (*Agent, error) {
	var movers []string
	for a := range f.Agents {
		movers = append(movers, f.Agents[a].Mover)
		if strings.EqualFold(f.Agents[a].Mover, mover) {
			return &f.Agents[a], nil
		}
	}
	return nil, fmt.Errorf("the policy drives no mover %q; give --mover one of: %s", mover, strings.Join(movers, ", "))
}

// Replace gives a mover the network from a file with the given hash, and whatever inputs and actions come with it.
func (f *Frozen) Replace(with Agent, hash string) error {
	agent, err := f.Agent(with.Mover)
	if err != nil {
		return err
	}
	agent.Network = with.Network
	if with.Inputs != nil {
		agent.Inputs = with.Inputs
	}
	if with.Actions() > 0 {
		agent.Increments, agent.Speeds = with.Increments, with.Speeds
	}
	f.Training.Gates = nil // they were passed by another policy
	if f.Training.Imported == nil {
		f.Training.Imported = map[string]string{}
	}
	f.Training.Imported[agent.Mover] = hash
	return nil
}

// ParseInputs reads inputs of the form QUANTITY/SCALE, or QUANTITY for a scale of 1.
func ParseInputs(texts []string) (inputs []Input, err error) {
	for _, text := range texts {
		quantity, scale, scaled := strings.Cut(text, "/")
		input := Input{strings.ToLower(strings.TrimSpace(quantity)), 1}
		if scaled {
			input.Scale, err = strconv.ParseFloat(strings.TrimSpace(scale), 64)
			if err != nil || math.IsInf(input.Scale, 0) || !(input.Scale > 0) {
				return nil, fmt.Errorf("the input %q needs a positive number to divide it by, as in level_error/1.5",
					text)
			}
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// describeInputs is the inverse of ParseInputs, with commas between them.
func (a *Agent) describeInputs() string {
	var texts []string
	for _, input := range a.Inputs {
		texts = append(texts, fmt.Sprint(input.Quantity, "/", input.Scale))
	}
	return strings.Join(texts, ",")
}
