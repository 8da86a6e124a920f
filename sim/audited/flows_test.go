package audited

import (
	"math"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/internal/testkit"
	"github.com/flyball-control/flyball/internal/testkit/simtest"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/closedloop"
)

// The demand jumps, gains move, and for a while the first mover is switched off, so that the stores behind it run
// empty.
func TestFlowsOfSwitchedAndTimedMoversAreReconstructed(t *testing.T) {
	testkit.SkipIfRaced(t)
	for _, template := range []string{"bulk", "tanks"} {
		s, book := sitetest.Open(t, sitetest.Write(t, template)), simtest.NewLogbook(t, t.TempDir())
		p := s.Control.Plant
		last := len(p.Stores) - 1
		process, most := simtest.UpsetProcess(s, 1, 3000), p.Stores[last].Demand.Range.High
		process.Demands = []sim.Upset{sim.StoreUpset(300, 500, last, 0), sim.StoreUpset(500, 2500, last, most)}
		var truth [][]float64
		book.Run(s, process, 3000, func(l *closedloop.Loop) {
			flows := make([]float64, len(p.Movers))
			second := len(truth)
			switch second {
			case 600:
				l.Scan.Orders = []audit.Order{{Kind: audit.ModeOrder, Target: "manual"}}
			case 2000:
				l.Scan.Orders = []audit.Order{{Kind: audit.ModeOrder, Target: "fallback"}}
			case 601:
				l.Scan.Orders = []audit.Order{{Kind: audit.MoveOrder, Target: p.Movers[0].Name}}
				for _, m := range p.Movers[1:] {
					l.Scan.Orders = append(l.Scan.Orders, audit.Order{Kind: audit.MoveOrder, Target: m.Name, Value: 0.7})
				}
			}
			truth, l.Stepped = append(truth, flows), func() {
				for i, m := range process.Movers {
					flows[i] += m.Left / plant.Period
				}
			}
		})
		var step int
		var seen, covered, miss, total float64
		for flow, err := range runs.Flows(book.Open().Records("cip-1"), logfile.Filter{}) {
			if err != nil || !flow.Consistent || flow.Run.End != runs.Stopped {
				t.Fatal(template, err, flow.Consistent, flow.Run.Cause)
			}
			for i, e := range flow.Movers {
				want := truth[max(step-1, 0)][i]
				if p.Movers[i].Lag > 0 { // its estimate is of a moment, and the truth of a step
					want = (want + truth[step][i]) / 2
				}
				seen++
				if e.Band().Contains(want) {
					covered++
				}
				if step < 600 || step > 2600 { // a mover that may be starved has only an honest band
					miss, total = miss+math.Abs(e.Value-want), total+want
				}
			}
			step++
		}
		t.Logf("%s: accuracy %.1f%%, coverage %.1f%%", template, 100-100*miss/total, 100*covered/seen)
		if miss > 0.07*total || covered < 0.9*seen {
			t.Fail()
		}
	}
}
