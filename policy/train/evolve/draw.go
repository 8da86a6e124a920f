package evolve

import (
	"fmt"

	"github.com/flyball-control/flyball/internal/figure"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/grid"
)

// Draw writes an SVG file with each agent's action surface, support points and hull, and the learning curves.
func (r *Result) Draw(path string, p *plant.Plant) error {
	var panels []figure.Panel
	end := func(store int) string {
		if store == plant.Outside {
			return "outside the plant"
		}
		return p.Stores[store].Name + ", share of capacity"
	}
	for _, g := range r.Policy.Agents {
		corners, coverage := g.Hull()
		points := figure.Series{Style: figure.Specks, Colour: 1}
		hull := figure.Series{Colour: 1}
		m := &p.Movers[p.Mover(g.Mover)]
		for _, point := range g.Points {
			points.X, points.Y = append(points.X, point.From), append(points.Y, point.To)
		}
		for _, corner := range append(corners, corners[:min(1, len(corners))]...) {
			hull.X, hull.Y = append(hull.X, corner.From), append(hull.Y, corner.To)
		}
		panels = append(panels, figure.Panel{
			Title: fmt.Sprintf("%s: %d points cover %.0f%%\nwhite is off, and dark is full",
				g.Mover, len(g.Points), 100*coverage),
			X: end(m.From), Y: end(m.To), Series: []figure.Series{hull, points},
			Surface: func(x, y float64) float64 { return g.Action(grid.State{From: x, To: y}) },
		})
	}
	const ownTitle = "While the agents learn for themselves, exploration included"
	panels = append(panels, curve(ownTitle, "episode", "fitness", r.Fitness))
	if len(r.Cost) > 0 {
		const title = "Evolution against whole episodes, which are new for each generation"
		panels = append(panels, curve(title, "generation", "median cost", r.Cost))
		panels[len(panels)-1].Log = true
	}
	return figure.Write(path, panels...)
}

func curve(title, x, y string, values []float64) figure.Panel {
	line := figure.Series{Y: values}
	for k := range values {
		line.X = append(line.X, float64(k+1))
	}
	return figure.Panel{Title: title, X: x, Y: y, Series: []figure.Series{line}}
}
