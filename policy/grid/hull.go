package grid

import (
	"math"

	"github.com/fogleman/delaunay"
)

// Hull returns the corners of the least convex shape that holds the points,
// in order, and the share of all states that it covers.
func (g *Grid) Hull() (corners []State, coverage float64) {
	points := make([]delaunay.Point, len(g.Points))
	for k, p := range g.Points {
		points[k] = delaunay.Point{X: p.From, Y: p.To}
	}
	hull := delaunay.ConvexHull(points)
	for k, p := range hull {
		next := hull[(k+1)%len(hull)]
		corners, coverage = append(corners, State{p.X, p.Y}), coverage+(p.X*next.Y-next.X*p.Y)/2
	}
	return corners, math.Abs(coverage)
}
