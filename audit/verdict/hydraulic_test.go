package verdict

import (
	"strings"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/runstest"
	"github.com/flyball-control/flyball/plant/model"
)

// holding replaces a scenario's commands from a second on.
func holding(h runstest.Hydraulic, from int, commands ...float64) runstest.Hydraulic {
	script := h.Script
	h.Script = func(second int, truth *model.Model) []float64 {
		scripted := script(second, truth)
		if second < from {
			return scripted
		}
		return commands
	}
	return h
}

func lasting(h runstest.Hydraulic, running, stopping int) runstest.Hydraulic {
	h.Seconds, h.Stopping = running, stopping
	return h
}

func metered(h runstest.Hydraulic) runstest.Hydraulic {
	h.Meters = []audit.Role{audit.Flow, audit.MainFlow}
	return h
}

func fromLevel(h runstest.Hydraulic, level float64) runstest.Hydraulic {
	script := h.Script
	h.Script = func(second int, truth *model.Model) []float64 {
		if second == 0 {
			truth.Fill(0, truth.Plant().Stores[0].Gauge.In(level))
		}
		return script(second, truth)
	}
	return h
}

func TestVerdictsOnHydraulicPlants(t *testing.T) {
	for _, c := range []struct {
		name     string
		scenario runstest.Hydraulic
		alter    func(*audit.Scan)
		want     Verdict
		says     string
	}{
		{"well", runstest.Well(t), nil, Pass, "kept its limits"},
		{"well, too full", lasting(holding(runstest.Well(t), 0, 0, 0), 700, 0), nil,
			Fail, "well level was outside its limits of 0.5 to 4.2 m"},
		{"well, running over", lasting(holding(runstest.Well(t), 0, 0, 0), 1200, 0), nil, Fail, "at worst 5.0"},
		{"well, pumped dry", lasting(holding(runstest.Well(t), 0, 1, 1), 1400, 0), nil,
			Fail, "well level was outside"},
		{"well, filling after the stop", lasting(runstest.Well(t), 100, 800), nil, Pass, ""},
		{"well, a meter reads a fifth high", metered(runstest.Well(t)),
			func(s *audit.Scan) { s.Inputs[len(s.Inputs)-1].Value *= 1.2 },
			Inconclusive, "main meter readings do not fit"},
		{"well, no level", lasting(metered(runstest.Well(t)), 600, 0),
			func(s *audit.Scan) { s.Checked[0] = fieldbus.BrokenWire },
			Inconclusive, "well level may have been outside"},
		{"station", lasting(runstest.Station(t), 600, 40), nil, Pass, ""},
		{"station, too full",
			fromLevel(lasting(holding(runstest.Station(t), 0, 1, 0, 0, 0, 0, 0, 0), 1500, 0), 7.99), nil,
			Fail, "tunnel level was outside its limits of 0.5 to 8 m"},
		{"quadruple", runstest.Quadruple(t), nil, Pass, ""},
		{"quadruple, draining after the stop", lasting(runstest.Quadruple(t), 200, 300), nil, Pass, ""},
		{"quadruple, too low", holding(runstest.Quadruple(t), 200, 0.1, 0.1), nil, Fail, "limits of 3 to 19 cm"},
		{"quadruple, too high", holding(runstest.Quadruple(t), 200, 0.43, 0.39), nil, Fail, "limits of 3 to 19 cm"},
		{"a weir runs over", runstest.Weirs(), nil, Pass, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := c.scenario.Simulate(t)
			for second := 0; c.alter != nil && second < len(r.Flows); second++ {
				c.alter(r.Scan(second))
			}
			summary := judge(t, intact, r.Records...)
			if summary.Verdict != c.want || !strings.Contains(summary.String(), c.says) {
				t.Errorf("want %v for %q, got:\n%v", c.want, c.says, summary)
			}
		})
	}
}

func TestRunThatIsTooLongIsInconclusive(t *testing.T) {
	r := lasting(runstest.Well(t), 20, 0).Simulate(t)
	r.Scan(10).Elapsed = ekf.MaxSteps
	summary := judge(t, intact, r.Records...)
	if summary.Verdict != Inconclusive || !strings.Contains(summary.String(), "longer than the 72 hours") {
		t.Error(summary)
	}
}
