package safety

import (
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// flowWatch holds the paced movers of plain zones to their limits at every moment of a forecast.
// Those of other zones are kept to bands of speed instead.
type flowWatch struct {
	plant *plant.Plant
	paced [][]pacedMover // by zone

	// By mover, in the step at hand.
	slow, fast, before []float64
}

type pacedMover struct {
	mover   int
	names   [2]string // of its lower limit and its upper
	safe    plant.Band
	closing float64 // share of the gap to the steady flow that closes in one period
}

func newFlowWatch(p *plant.Plant) flowWatch {
	n := len(p.Movers)
	w := flowWatch{
		plant: p, paced: make([][]pacedMover, len(p.Zones)),
		slow: make([]float64, n), fast: make([]float64, n), before: make([]float64, n),
	}
	for z := range p.Zones {
		for _, i := range p.Zones[z].Movers {
			m := &p.Movers[i]
			if m.Paced && p.Plain(&p.Zones[z]) {
				response := -math.Expm1(-plant.Period / m.Lag)
				w.paced[z] = append(w.paced[z], pacedMover{i, flowNames(m), p.SafeFlows(i), response})
			}
		}
	}
	return w
}

func (w *flowWatch) watches(zone int) bool { return len(w.paced[zone]) > 0 }

// step steps a corner, and names a flow limit of the zone's movers that may be broken at any moment of the step.
func (w *flowWatch) step(corner *model.Corner, speeds []float64, t *trial) string {
	if !w.watches(t.zone) || t.only.remedy != nil {
		corner.Step(speeds)
		return ""
	}
	for i := range corner.Movers {
		w.slow[i], w.before[i] = corner.Movers[i].Speed, corner.Movers[i].Flow
	}
	corner.Step(speeds)
	for i := range corner.Movers {
		w.fast[i] = corner.Movers[i].Speed
		if w.fast[i] < w.slow[i] {
			w.slow[i], w.fast[i] = w.fast[i], w.slow[i]
		}
	}
	for k := range w.paced[t.zone] {
		paced := &w.paced[t.zone][k]
		i, before := paced.mover, w.before[paced.mover]
		// The flow is drawn highest with this mover fast and those that hinder it slow, and lowest the other way round.
		w.slow[i], w.fast[i] = w.fast[i], w.slow[i]
		most, least := w.plant.SteadyFlow(i, w.slow), w.plant.SteadyFlow(i, w.fast)
		w.slow[i], w.fast[i] = w.fast[i], w.slow[i]

		safe := paced.safe.Inset(t.margin * flowMargin * w.plant.Movers[i].Limits.High)
		if before+(most-before)*paced.closing > safe.High {
			return paced.names[1]
		}
		if t.regime == Running && before+(least-before)*paced.closing < safe.Low {
			return paced.names[0]
		}
	}
	return ""
}
