package report

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
)

// settledFor is how many steps in a row a trend must be seen in its ideal band, while running, to have settled.
const settledFor = 30

// settling returns the step at which a trend settled, or -1, and the most steps in a row for which it was outside its ideal band after that.
func (tr *trend) settling(t timeline) (settled, longest int) {
	settled = -1
	inside, outside := 0, 0
	for step, e := range tr.estimates {
		if !t.running[step] {
			continue
		}
		if inside, outside = inside+1, outside+1; tr.ideal.Contains(e.Value) && !t.unseen[step] {
			outside = 0
		} else {
			inside = 0
		}
		if settled >= 0 {
			longest = max(longest, outside)
		} else if inside == settledFor {
			settled = step + 1 - settledFor
		}
	}
	return settled, longest
}

// correlation is Pearson's r of two movers' commands while running.
type correlation struct {
	A, B string
	R    float64
}

// correlations takes each pair of movers that meet at a store, unless they stand in for each other.
// One that never moved has no r.
func correlations(p *plant.Plant, series *ekf.Series, t timeline) (all []correlation) {
	commands := make([][]float64, len(p.Movers))
	for step, running := range t.running {
		if !running || !t.read[step] {
			continue
		}
		for i, command := range series.At(step).Commands {
			commands[i] = append(commands[i], command)
		}
	}
	moved := func(i int) bool { return len(commands[i]) > 0 && slices.Min(commands[i]) < slices.Max(commands[i]) }
	for i := range p.Movers {
		for j := i + 1; j < len(p.Movers); j++ {
			a, b := &p.Movers[i], &p.Movers[j]
			meet := slices.ContainsFunc(p.Order, func(s int) bool { return a.Sign(s)*b.Sign(s) != 0 })
			alternate := a.Group != nil && a.Group == b.Group
			if moved(i) && moved(j) && meet && !alternate {
				all = append(all, correlation{a.Name, b.Name, stat.Correlation(commands[i], commands[j], nil)})
			}
		}
	}
	return all
}
