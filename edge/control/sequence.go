package control

import (
	"fmt"
	"math"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/plant/recipe"
	"github.com/flyball-control/flyball/policy/pid"
	"github.com/flyball-control/flyball/safety"
)

// ResumeRefused begins the cause of a scan in which a held run was told to go on in vain.
const ResumeRefused = "resume refused: "

// Sequence is how a PLC takes a run through the steps of a recipe.
type Sequence struct {
	Recipes      []recipe.Recipe
	Recipe, Step int // inputs that number them, from 1
	Wash, Hold   int // inputs, or safety.Unwired
}

// inputs lists those that are wired. The sequence may be nil.
func (q *Sequence) inputs() []int {
	if q == nil {
		return nil
	}
	return slices.DeleteFunc([]int{q.Recipe, q.Step, q.Wash, q.Hold}, func(k int) bool { return k == safety.Unwired })
}

// progress is a run's way through its recipe.
type progress struct {
	place    recipe.Place
	holding  bool // the hold input, as last read
	pausing  bool // while stopping: the stop ends in held
	draining bool // while pausing: it empties the stores
	resume   bool // the PLC has said to go on, which happens once the plant is at rest
}

// Place returns where the run is in its recipe, and that step. Without a recipe, and between runs, they are zero.
func (c *Controller) Place() (recipe.Place, *recipe.Step) {
	if c.config.Sequence == nil {
		return recipe.Place{}, nil
	}
	return c.place, c.place.In(c.config.Sequence.Recipes)
}

// asks reads the PLC's place. Known is false unless all its inputs are good, and wrong says which is not, or why it is no place.
func (c *Controller) asks(scan *audit.Scan) (p recipe.Place, known bool, wrong string) {
	q := c.config.Sequence
	for _, k := range c.sequenced {
		if scan.Checked[k] != fieldbus.Good {
			return p, false, c.unusable(scan, k)
		}
	}
	number := func(input int, what string, most float64) int64 {
		if value := scan.Inputs[input].Value; value >= 1 && value <= most && value == math.Trunc(value) {
			return int64(value)
		} else if wrong == "" {
			wrong = fmt.Sprintf("%s is %v, and %s 1 to %.0f", c.config.Tags[input], value, what, most)
		}
		return 0
	}
	if p.Recipe = int(number(q.Recipe, "the recipes are", float64(len(q.Recipes)))); p.Recipe > 0 {
		p.Step = int(number(q.Step, "that recipe's steps are", float64(len(q.Recipes[p.Recipe-1].Steps))))
	}
	if q.Wash != safety.Unwired {
		p.Wash = number(q.Wash, "an ID is a whole number from", 1<<53)
	}
	return p, true, wrong
}

func (c *Controller) holdAsked(scan *audit.Scan) bool {
	k := c.config.Sequence.Hold
	return k != safety.Unwired && scan.Inputs[k].Value != 0
}

// sequenceObstacle says what in the PLC's place keeps a run from starting, or returns "".
func (c *Controller) sequenceObstacle(scan *audit.Scan) string {
	if c.config.Sequence == nil {
		return ""
	}
	if _, _, wrong := c.asks(scan); wrong != "" || !c.holdAsked(scan) {
		return wrong
	}
	return c.config.Tags[c.config.Sequence.Hold] + " is on"
}

// follow does what the PLC's step and hold ask of a run that is not ending.
func (c *Controller) follow(scan *audit.Scan) {
	place, known, wrong := c.asks(scan)
	switch begun := c.place != (recipe.Place{}); {
	case !known:
	case wrong != "":
		c.stop(scan, Cause{SequenceBroken, wrong})
		return
	case begun && (place.Wash != c.place.Wash || place.Recipe != c.place.Recipe):
		c.stop(scan, Cause{SequenceBroken, "the recipe or the wash's ID changed in mid-run"})
		return
	default:
		c.take(scan, place, c.holdAsked(scan))
	}
	if c.State != audit.Held || !c.resume {
		return
	}
	// As with a start, the PLC's word is spent if it cannot be acted on: nothing moves later by itself.
	c.resume = false
	if why := c.unmet(scan); len(why) > 0 {
		scan.Causes |= audit.ResumeRefused
		scan.Cause = joined(scan.Cause, ResumeRefused+why[0])
		return
	}
	c.enter(audit.Starting, scan, "the PLC has said to go on")
	c.learning = false
	c.aim()
}

func (c *Controller) take(scan *audit.Scan, place recipe.Place, hold bool) {
	stepped, released := place != c.place, c.holding && !hold
	if c.place, c.holding = place, hold; stepped {
		_, step := c.Place()
		scan.Cause = joined(place.String()+": "+step.Name, scan.Cause)
	}
	switch moving := c.State == audit.Starting || c.State == audit.Running; {
	case moving && hold:
		c.pause(scan, false, c.config.Tags[c.config.Sequence.Hold]+" came on")
	case moving && stepped:
		before := c.config.Plant
		if c.aim(); c.config.Plant != before { // the new limits apply once the plant is within them
			c.enter(audit.Starting, scan, "")
			c.learning = false
		}
	case hold:
		c.resume, c.draining = false, false
	case stepped || released:
		c.resume, c.draining = true, false
	}
}

func joined(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// aim takes up the targets of the step, or between runs those of the circuit. What is known of the plant's motion stays.
func (c *Controller) aim() {
	p := c.circuit
	if _, step := c.Place(); step != nil {
		p = step.On(p)
	}
	if p != c.config.Plant {
		c.Belief.Retarget(p)
		before := c.Estimate
		c.Estimate = estimate.New(p, estimate.WithPower)
		c.Estimate.CopyFrom(before.Model)
		c.tune(p)
		c.handOver = true
	}
}

// tune makes everything that depends on the plant's figures and targets.
func (c *Controller) tune(p *plant.Plant) {
	c.config.Plant = p
	c.observation.Model, c.observation.Estimate = c.Belief.Model, c.Estimate
	c.projector, c.fallback, c.timeLimit = safety.NewProjector(c.Belief), pid.New(p), TimeLimit(p)
}

// pause begins a controlled stop after which the run is held.
func (c *Controller) pause(scan *audit.Scan, drain bool, why string) {
	c.stop(scan, Cause{NoTrip, why})
	c.pausing, c.draining = true, drain
}

// drains reports whether the run is about to start a step that drains.
func (c *Controller) drains() bool {
	_, step := c.Place()
	return c.State == audit.Starting && step != nil && step.Drains()
}

// undrained reports whether a drain has come to rest with too much left, as a weak pump or a side flow can make it.
func (c *Controller) undrained() bool {
	_, step := c.Place()
	p := c.config.Plant
	return c.draining && slices.ContainsFunc(p.Order, func(s int) bool {
		balancer, lands := landingMover(p, s)
		levelError := p.Stores[s].LevelError
		left := c.Belief.Levels[s].Middle() - levelError
		return lands && p.Movers[balancer].Sign(s) < 0 && left > max(step.DrainTo-2*levelError, p.Throughput(s)*plant.Period)
	})
}
