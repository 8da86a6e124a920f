package runstest

import (
	"math"
	"slices"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/simtest"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/pid"
)

// controller is the real decision function in the mode auto.
type controller struct {
	*control.Controller
	policy policy.Policy
	inputs int // how many of a scan's readings it is shown

	trustsLevels bool // it holds no level reading to those before it, and so finds none implausible
}

// tolerantController has the PID for its policy, is shown only the levels, and is told of stores with room for
// anything. So it neither makes up for a pump that falls short nor trips on one, and only the audit can catch that.
func tolerantController(described *plant.Plant) *controller {
	p := *described
	p.Stores = slices.Clone(p.Stores)
	for s := range p.Stores {
		store := &p.Stores[s]
		store.Capacity *= 100
		store.Limits = plant.Band{High: store.Capacity}
	}
	c := newController(simtest.LevelsOnly(&p), pid.New(&p))
	c.trustsLevels = true
	return c
}

// learnedController has the cip template's policy, and is shown every reading.
func learnedController(tb testing.TB, p *plant.Plant) *controller {
	config := simtest.LevelsOnly(p)
	config.Speed, config.Power = nil, nil
	for _, m := range p.Movers {
		config.Speed = append(config.Speed, len(config.Tags))
		config.Power = append(config.Power, len(config.Tags)+1)
		config.Tags = append(config.Tags, m.Name+"_speed", m.Name+"_power")
	}
	learned, err := sitetest.Load(tb).Policy.Bind(p)
	if err != nil {
		tb.Fatal(err)
	}
	return newController(config, learned)
}

func newController(config control.Config, proposer policy.Policy) *controller {
	config.Mode = audit.Auto
	return &controller{Controller: control.New(config), policy: proposer, inputs: len(config.Tags) - 1}
}

// scan makes one decision, some periods after the one before.
func (c *controller) scan(readings []float64, requested bool, elapsed int) *audit.Scan {
	request := 0.0
	if requested {
		request = 1
	}
	scan := &audit.Scan{Elapsed: elapsed}
	for _, value := range append([]float64{request}, readings[:c.inputs]...) {
		sample := fieldbus.Sample{Raw: math.Float64bits(value), Value: value, Quality: fieldbus.Good}
		scan.Inputs = append(scan.Inputs, sample)
	}
	if c.trustsLevels {
		for s := range c.Belief.Levels {
			c.Belief.Forget(s)
		}
	}
	observation := c.Sense(scan)
	if observation != nil {
		control.Ask(c.policy, observation, scan)
	}
	c.Decide(scan)
	return scan
}
