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

// enter takes up a step of the run's recipe. Any other place is passed over, such as the zero of a run's last scan.
func (b *builder) enter(place recipe.Place) {
	step := place.In(b.recipes)
	if step == nil || b.Recipe != nil && place.Recipe != b.place.Recipe {
		return
	}
	b.place = place
	b.Wash = place.Wash
	b.Recipe = &b.recipes[place.Recipe-1]
	b.needs = nil
	for _, need := range step.Needs {
		input := slices.IndexFunc(b.Snapshot.Inputs, func(in audit.Input) bool { return in.Tag == need.Tag })
		b.needs = append(b.needs, input)
	}
}

// stage follows the steps that the controller says that it has taken.
func (b *builder) stage(scan *audit.Scan) (s Stage) {
	if scan.Place != b.place {
		b.enter(scan.Place)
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
