package runstest

import (
	"math"
	"math/rand/v2"

	"github.com/flyball-control/flyball/plant/model"
)

// upsetter makes an upset every 60 to 100 s: a gain moves to 7.5–15% off nominal, or 0.25–0.5 L/s enter or leave
// for 20–40 s.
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
	k := u.rng.IntN(len(m.Movers) + len(m.Stores))
	if k < len(m.Movers) {
		m.Movers[k].Gain = 1 + 0.15*swing
	} else {
		m.Stores[k-len(m.Movers)].Side, u.sideEnd = 0.5*swing, second+20+u.rng.IntN(21)
	}
}
