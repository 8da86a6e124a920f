package control

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/pid"
	"github.com/flyball-control/flyball/safety"
)

// Config is a plant that has passed safety.Check, and what each of a scan's inputs means.
type Config struct {
	Plant *plant.Plant
	Mode  audit.Mode

	Tags []string // the name of each input
	safety.Signals
	Request     int                // the run request
	Interlocks  []safety.Condition // each must hold to start, and trips a run when it ceases to
	Permissives []safety.Condition // each must hold to start

	// If there are Circuits, each run is on the one that the input Selector numbers, from 1, and Plant is only the first in use.
	Circuits []*plant.Plant
	Selector int

	// TakeOver says that something else runs the plant between our runs, and that a run begins from what it is doing.
	TakeOver bool

	// Sequence is nil if each run is one step.
	Sequence *Sequence
	// PolicyNeeds lists inputs that only the learned policy uses. When one is lost the fallback finishes the run.
	PolicyNeeds []int
}

// Needed lists the inputs without which a run trips.
func (c *Config) Needed() []int {
	needed := slices.Clone(c.Level)
	for _, interlock := range c.Interlocks {
		needed = append(needed, interlock.Inputs...)
	}
	needed = append(needed, c.Request)
	if len(c.Circuits) > 0 {
		needed = append(needed, c.Selector)
	}
	return append(needed, c.Sequence.inputs()...)
}

// Controller is the decision function with its state.
type Controller struct {
	config  Config // its Plant follows the selected circuit, and the step
	circuit *plant.Plant
	memory

	projector   *safety.Projector
	fallback    *pid.PID
	observation policy.Observation
	readings    estimate.Readings // of this scan
	strained    bool              // see Strained
	proposal    []float64         // stands from one decision to the next
	needed      []int
	sequenced   []int // the sequence's inputs
	timeLimit   int   // periods that starting, or stopping, may take
}

// memory is all that lasts from one run to the next, and what a run adds to it.
// The policies are not in it, because they start afresh with each run.
type memory struct {
	State        audit.State    `json:"state"`
	Chosen       audit.Mode     `json:"chosen"` // by the site file or a person
	Mode         audit.Mode     `json:"mode"`   // Chosen, unless the fallback has had to take over a run
	Circuit      string         `json:"circuit"`
	Trip         Cause          `json:"trip"`
	Armed        bool           `json:"armed"`         // the run request was last seen off
	FailedReads  int            `json:"failed_reads"`  // in a row
	FailedWrites int            `json:"failed_writes"` // in a row
	Commands     []float64      `json:"commands"`
	Belief       *safety.Belief `json:"belief"`
	// Estimate is the best guess at the levels, the flows and the inflows, for everything that needs one.
	Estimate *estimate.Estimator `json:"estimate"`
	// Driven is what the drives are taken to be told until the next scan: our commands, or those of other hands.
	Driven    []float64         `json:"driven"`
	Found     []foundDrive      `json:"found,omitempty"` // by mover, on a site that takes over
	Validator *safety.Validator `json:"validator"`
	// The movers that their inputs say are unavailable, and those that were taken out until a reset.
	Withheld model.Set `json:"withheld,omitempty"`
	Failed   model.Set `json:"failed,omitempty"`

	age        int           // periods in this state
	scans      int           // of this run, without those in which it waited to move
	unobserved int           // periods since the latest decision
	waiting    bool          // in this scan: the run may not move anything yet
	asked      bool          // in this scan: the learned policy is to propose
	learning   bool          // the learned policy has been asked in every decision since it was told First
	stage      safety.Regime // while stopping: which movers may still run
	landed     []bool        // by store, while winding down: its balancer has done its part
	doom       Cause         // while stopping: why the stop must end in a trip
	handOver   bool          // the PID is new, and has yet to see the plant
	progress
}

// New returns a stopped controller that has not yet seen its run request off.
func New(config Config) *Controller {
	p := config.Plant
	belief := safety.NewBelief(p)
	c := &Controller{
		config: config,
		memory: memory{
			State: audit.Stopped, Chosen: config.Mode, Mode: config.Mode, Commands: make([]float64, len(p.Movers)),
			Belief: belief, Validator: safety.NewValidator(belief, config.Signals, len(config.Tags)),
			Driven: make([]float64, len(p.Movers)), landed: make([]bool, len(p.Stores)),
		},
		proposal: make([]float64, len(p.Movers)), needed: config.Needed(), sequenced: config.Sequence.inputs(),
	}
	c.observation = policy.Observation{
		Commands: c.Commands,
		Levels:   make([]estimate.Reading, len(p.Stores)), Powers: make([]estimate.Reading, len(p.Movers)),
	}
	c.readings = newReadings(p)
	if config.TakeOver {
		c.Found = make([]foundDrive, len(p.Movers))
	}
	c.route(p)
	return c
}

// route makes everything that depends on the circuit. It takes the movers to be at rest.
func (c *Controller) route(p *plant.Plant) {
	c.Belief.Reroute(p)
	before := c.Estimate
	c.Estimate = estimate.New(p, estimate.WithPower)
	if before != nil {
		copy(c.Estimate.Stores, before.Stores)
	}
	c.circuit, c.Circuit = p, p.Circuit
	c.tune(p)
}

// Save returns the state of a controller that is between runs.
func (c *Controller) Save() string {
	text, err := json.Marshal(&c.memory)
	if err != nil {
		panic(err) // it holds only finite numbers: nothing that fails validation gets into it
	}
	return string(text)
}

// Restore is the inverse of Save, on a new controller with the same Config.
func (c *Controller) Restore(state string) error {
	var saved memory
	if err := json.Unmarshal([]byte(state), &saved); err != nil {
		return err
	}
	for _, p := range c.config.Circuits {
		if p.Circuit == saved.Circuit {
			c.route(p)
		}
	}
	return json.Unmarshal([]byte(state), &c.memory)
}

// Ask puts a policy's proposal into the scan, or notes that it panicked or gave no number.
func Ask(learned policy.Policy, o *policy.Observation, scan *audit.Scan) {
	defer func() {
		if recover() != nil || !usable(scan.Proposal, len(o.Commands)) {
			scan.Proposal = scan.Proposal[:0]
			scan.Faults |= audit.PolicyFailed
		}
	}()
	scan.Proposal = append(scan.Proposal[:0], o.Commands...)
	learned.Propose(o, scan.Proposal)
	safety.Round(scan.Proposal)
}

func usable(proposal []float64, movers int) bool {
	return len(proposal) == movers && !slices.ContainsFunc(proposal, func(speed float64) bool { return math.IsNaN(speed) || math.IsInf(speed, 0) })
}

// enter changes state and records why, unless the scan has a cause already.
func (c *Controller) enter(state audit.State, scan *audit.Scan, why string) {
	c.State, c.age, scan.Cause = state, 0, cmp.Or(scan.Cause, why)
}

// trip latches the first cause, which is that of the stop if one was going to end in a trip anyway.
func (c *Controller) trip(scan *audit.Scan, why Cause) {
	if c.State == audit.Stopping && c.doom.Code != NoTrip && c.doom != why {
		why = Cause{c.doom.Code, c.doom.Text + "; then " + why.Text}
	}
	if c.State.Active() {
		c.Belief.Unsettle(c.circuit)
		clear(c.Driven)
	}
	c.State, c.Trip, scan.Cause = audit.Tripped, why, why.Text
}
