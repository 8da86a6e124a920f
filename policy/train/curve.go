package train

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/internal/figure"
)

// WriteCurves writes the learning curves as path.csv, and draws them in path.svg.
func WriteCurves(path string, curve []Point) error {
	text := []byte("step,stage,cost,loss,held_out_cost,gate_failures\n")
	panels := []figure.Panel{
		{Title: "Cost of a second: the line while exploring, and the marks on held-out plants", X: "gradient steps", Y: "cost", Log: true},
		{Title: "Mean temporal-difference error", X: "gradient steps", Y: "error", Log: true},
	}
	for stage := range finished {
		costs, losses := figure.Series{Label: stage.String(), Colour: int(stage)}, figure.Series{Label: stage.String(), Colour: int(stage)}
		heldOut := figure.Series{Style: figure.Marks, Colour: int(stage)}
		for _, p := range curve {
			if p.Stage == stage {
				line := fmt.Sprintf("%d,%s,%.4g,%.4g,%.4g,%v\n", p.Step, p.Stage, p.Cost, p.Loss, p.HeldOut, p.Violations)
				text = append(text, strings.ReplaceAll(line, fmt.Sprint(math.NaN()), "")...)
				costs.X, costs.Y, losses.Y, heldOut.Y = append(costs.X, float64(p.Step)), append(costs.Y, p.Cost), append(losses.Y, p.Loss), append(heldOut.Y, p.HeldOut)
			}
		}
		losses.X, heldOut.X = costs.X, costs.X
		panels[0].Series, panels[1].Series = append(panels[0].Series, costs, heldOut), append(panels[1].Series, losses)
	}
	return errors.Join(renameio.WriteFile(path+".csv", text, 0o644), figure.Write(path+".svg", panels...))
}
