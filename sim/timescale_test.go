package sim

import (
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
)

func TestRunsFollowThePlantsTimeScale(t *testing.T) {
	lengths := map[string]plant.Band{
		"cip":       plant.Point(CampaignSeconds),
		"quadruple": {Low: 15 * Minute, High: Hour},
		"well":      {Low: 2 * Hour, High: 8 * Hour},
		"station":   plant.Point(2 * Day),
	}
	for template, want := range lengths {
		got := RunSeconds(planttest.Template(t, template))
		if !want.Contains(got) {
			t.Errorf("a run of %s takes %v s", template, got)
		}
	}
}
