package watch

import (
	"maps"
	"slices"

	"github.com/flyball-control/flyball/maintain/monitor"
)

// vote is the predictions of one target, each weighted by the inverse of its doubt. So a sure
// predictor outweighs an unsure one, and two sure ones that disagree leave the finding uncertain.
type vote struct {
	weight  float64
	classes map[string]float64 // the weighted sum of each one's probabilities
	doubts  map[string]float64 // the same of each sensor's doubts
	healthy map[string]bool    // the classes that some predictor takes for the healthy one
}

func newVote() *vote {
	return &vote{classes: map[string]float64{}, doubts: map[string]float64{}, healthy: map[string]bool{}}
}

// add counts one predictor's belief in each class, and its doubt of each sensor.
func (v *vote) add(classes []string, belief monitor.Belief, sensors []string, doubts []float64) {
	weight := 1 / (1.05 - belief.Certainty())
	v.weight += weight
	v.healthy[classes[0]] = true
	for c, class := range classes {
		v.classes[class] += weight * belief[c]
	}
	for k, name := range sensors {
		v.doubts[name] += weight * doubts[k]
	}
}

// winner returns the likeliest class, or "" if no predictor has voted.
func (v *vote) winner() (best string, certainty float64) {
	for _, class := range slices.Sorted(maps.Keys(v.classes)) {
		share := v.classes[class] / v.weight
		if share > certainty {
			best, certainty = class, share
		}
	}
	return best, certainty
}
