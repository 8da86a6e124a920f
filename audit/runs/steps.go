package runs

import (
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant/recipe"
)

// Stage is where a scan is in its run's recipe. It is zero in a run without one.
type Stage struct {
	Number uint8 // of the recipe's step, from 1
	// A bit for each of that step's needs: its input is outside its band; its input is not good.
	Unmet, Unread uint8
}

// stage follows the steps that the controller says that it has taken.
func (b *builder) stage(scan *audit.Scan) (s Stage) {
	if scan.Cause != "" && b.recipes != nil {
		if place, ok := recipe.PlaceOf(scan.Cause); ok && place.In(b.recipes) != nil && (b.Recipe == nil || place.Recipe == b.place.Recipe) {
			b.place, b.Wash, b.Recipe, b.needs = place, place.Wash, &b.recipes[place.Recipe-1], nil
			for _, need := range place.In(b.recipes).Needs {
				b.needs = append(b.needs, slices.IndexFunc(b.Snapshot.Inputs, func(in audit.Input) bool { return in.Tag == need.Tag }))
			}
		}
	}
	for n, k := range b.needs {
		if k < 0 || scan.Checked[k] != fieldbus.Good {
			s.Unread |= 1 << n
		} else if !b.place.In(b.recipes).Needs[n].Contains(scan.Inputs[k].Value) {
			s.Unmet |= 1 << n
		}
	}
	s.Number = uint8(b.place.Step)
	return s
}
