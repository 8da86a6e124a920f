package cultural

import "github.com/flyball-control/flyball/internal/figure"

// Plot draws the course of a search in an SVG file.
func Plot(path string, history []Generation) error {
	line := func(label string, colour int, of func(Generation) float64) figure.Series {
		s := figure.Series{Label: label, Colour: colour}
		for t, g := range history {
			s.X = append(s.X, float64(t+1))
			s.Y = append(s.Y, of(g))
		}
		return s
	}
	objective := figure.Panel{Title: "Objective", X: "generation", Y: "cost", Series: []figure.Series{
		line("mean", 1, func(g Generation) float64 { return g.Mean }),
		line("best fifth", 2, func(g Generation) float64 { return g.Accepted }),
		line("best", 0, func(g Generation) float64 { return g.Best }),
	}}
	shares := figure.Panel{Title: "Mechanisms among the best fifth", X: "generation", Y: "share, %"}
	for k, mechanism := range Mechanisms {
		percent := func(g Generation) float64 { return 100 * g.Shares[k] }
		shares.Series = append(shares.Series, line(string(mechanism), k, percent))
	}
	return figure.Write(path, objective, shares)
}
