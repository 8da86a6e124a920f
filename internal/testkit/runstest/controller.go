package runstest

import (
	"math"
	"math/rand/v2"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// controller holds each paced mover at its setpoint, and each level with a PI loop on the mover that empties the store.
type controller struct {
	model           *model.Model
	state           audit.State
	drift, integral []float64 // by store: the smoothed error of the level, and its sum
}

func newController(p *plant.Plant) *controller {
	return &controller{model.New(p, 1), audit.Starting, make([]float64, len(p.Stores)), make([]float64, len(p.Stores))}
}

func (c *controller) decide(levels []float64, stop bool) ([]float64, audit.State) {
	p := c.model.Plant()
	demands, speeds := make([]float64, len(p.Movers)), make([]float64, len(p.Movers))
	paced, moving := true, 0.0
	for i, m := range p.Movers {
		state := &c.model.Movers[i]
		moving += state.Flow + state.InTransit()
		if m.Paced {
			paced = paced && state.Flow > 0.89*m.Setpoint
			if !stop {
				demands[i] = m.Setpoint
			}
			continue
		}
		s := m.From
		c.drift[s] += 0.2 * (levels[s] - p.Stores[s].Setpoint - c.drift[s])
		c.integral[s] += c.drift[s] / 150
		in, _ := c.model.Exchange(s)
		// The second term makes up for the mover's own lag.
		demands[i] = in + (in - state.Flow)
		if !stop || in > 0.3 {
			demands[i] += 0.06 * (c.drift[s] + c.integral[s])
		}
	}
	switch {
	case stop && moving < 0.05:
		return speeds, audit.Stopped
	case stop:
		c.state = audit.Stopping
	case paced:
		c.state = audit.Running
	}
	p.Speeds(speeds, demands)
	c.model.Step(speeds)
	return speeds, c.state
}

// upsetter makes an upset every 60 to 100 s: a gain moves to 7.5–15% off nominal, or 0.25–0.5 L/s enter or leave for 20–40 s.
type upsetter struct {
	rng           *rand.Rand
	next, sideEnd int
}

func (u *upsetter) apply(second int, m *model.Model) {
	if second == u.sideEnd {
		for s := range m.Stores {
			m.Stores[s].Side = 0
		}
	}
	if second != u.next {
		return
	}
	u.next += 60 + u.rng.IntN(41)
	swing := math.Copysign(0.5+u.rng.Float64()/2, u.rng.NormFloat64())
	if k := u.rng.IntN(len(m.Movers) + len(m.Stores)); k < len(m.Movers) {
		m.Movers[k].Gain = 1 + 0.15*swing
	} else {
		m.Stores[k-len(m.Movers)].Side, u.sideEnd = 0.5*swing, second+20+u.rng.IntN(21)
	}
}
