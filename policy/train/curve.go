package train

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/internal/figure"
)

// WriteCurves writes the learning curves as path.csv, and draws them in path.svg.
func WriteCurves(path string, curve []Point) error {
	text := []byte("step,stage,cost,loss,held_out_cost,gate_failures\n")
	costPanel := figure.Panel{
		Title: "Cost of a second: the line while exploring, and the marks on held-out plants",
		X:     "gradient steps", Y: "cost", Log: true,
	}
	lossPanel := figure.Panel{Title: "Mean temporal-difference error", X: "gradient steps", Y: "error", Log: true}
	for stage := range finished {
		var steps, costs, losses, heldOut []float64
		for _, p := range curve {
			if p.Stage != stage {
				continue
			}
			line := fmt.Sprintf("%d,%s,%.4g,%.4g,%.4g,%v\n", p.Step, p.Stage, p.Cost, p.Loss, p.HeldOut, p.Violations)
			text = append(text, strings.ReplaceAll(line, "NaN", "")...)
			steps = append(steps, float64(p.Step))
			costs = append(costs, p.Cost)
			losses = append(losses, p.Loss)
			heldOut = append(heldOut, p.HeldOut)
		}
		label, colour := stage.String(), int(stage)
		costPanel.Series = append(costPanel.Series,
			figure.Series{Label: label, Colour: colour, X: steps, Y: costs},
			figure.Series{Style: figure.Marks, Colour: colour, X: steps, Y: heldOut})
		lossPanel.Series = append(lossPanel.Series, figure.Series{Label: label, Colour: colour, X: steps, Y: losses})
	}
	return errors.Join(renameio.WriteFile(path+".csv", text, 0o644), figure.Write(path+".svg", costPanel, lossPanel))
}
