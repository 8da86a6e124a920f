package evolve

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fogleman/delaunay"

	"github.com/flyball-control/flyball/policy/grid"
)

const (
	populationSize = 100
	sameState      = 0.01 // two points that are closer than this are one
	parentsAmong   = 4    // of the nearest points
	transferShare  = 0.2  // of the trials
)

// population is a dynamic grid: its points lie where the plant has been,
// and each has the utility that its action earned there.
type population struct {
	grid.Grid
	utilities []float64
	breeds    bool
	peers     *[]*population // those that offer their points to each other

	triangles []int // three points for each; empty if the points lie on a line
	stale     bool  // the points have changed since
}

func (p *population) best() *grid.Grid { return &p.Grid }

func (p *population) try(s grid.State, rng *rand.Rand) float64 {
	if !p.breeds || len(p.Points) < parentsAmong {
		return rng.Float64()
	}
	near := p.byDistance(s)[:parentsAmong]
	if len(*p.peers) > 1 && rng.Float64() < transferShare {
		if action, ok := p.borrow(s, near[0]); ok {
			return action
		}
	}
	parents, share := rng.Perm(parentsAmong), rng.Float64()
	first, second := p.Points[near[parents[0]]], p.Points[near[parents[1]]]
	return share*first.Action + (1-share)*second.Action + mutation*rng.NormFloat64()
}

// borrow returns the action of another agent's point:
// of those that did better than one of ours, the most like it in state, action and utility.
// What served the donor may not serve us, so it is only a trial.
func (p *population) borrow(s grid.State, own int) (action float64, ok bool) {
	least := math.Inf(1)
	for _, donor := range *p.peers {
		for k, point := range donor.Points {
			gain := (donor.utilities[k] - p.utilities[own]) / 3
			change := point.Action - p.Points[own].Action
			apart := s.Apart(point.State) + change*change + gain*gain
			if donor != p && gain > 0 && apart < least {
				least, action, ok = apart, point.Action, true
			}
		}
	}
	return action, ok
}

func (p *population) byDistance(s grid.State) []int {
	order := make([]int, len(p.Points))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(s.Apart(p.Points[a].State), s.Apart(p.Points[b].State))
	})
	return order
}

// learn is the selection. A point outside the hull is always taken,
// and one inside if it does as well as its triangle leads us to expect.
func (p *population) learn(s grid.State, action, utility float64) {
	isTwin := func(point grid.Point) bool { return s.Apart(point.State) < sameState*sameState }
	twin := slices.IndexFunc(p.Points, isTwin)
	if twin >= 0 {
		if utility > p.utilities[twin] {
			p.Points[twin].Action, p.utilities[twin] = action, utility
		}
		return
	}
	expected, inside := p.expect(s)
	if inside && utility < expected {
		return
	}
	p.Points = append(p.Points, grid.Point{State: s, Action: action})
	p.utilities = append(p.utilities, utility)
	p.stale = true
	p.thin(populationSize)
}

// expect interpolates the utility in the Delaunay triangle that holds a state, if one does.
func (p *population) expect(s grid.State) (utility float64, inside bool) {
	if p.stale {
		points := make([]delaunay.Point, len(p.Points))
		for k, point := range p.Points {
			points[k] = delaunay.Point{X: point.From, Y: point.To}
		}
		p.triangles, p.stale = nil, false
		if t, err := delaunay.Triangulate(points); err == nil { // otherwise they lie on a line
			p.triangles = t.Triangles
		}
	}
	for corners := range slices.Chunk(p.triangles, 3) {
		a, b, c := p.Points[corners[0]].State, p.Points[corners[1]].State, p.Points[corners[2]].State
		whole := area(a, b, c)
		u, v, w := area(s, b, c)/whole, area(a, s, c)/whole, area(a, b, s)/whole
		if min(u, v, w) >= 0 && whole != 0 {
			return u*p.utilities[corners[0]] + v*p.utilities[corners[1]] + w*p.utilities[corners[2]], true
		}
	}
	return 0, false
}

// area is twice a triangle's, with the sign of its turn.
func area(a, b, c grid.State) float64 {
	return (b.From-a.From)*(c.To-a.To) - (c.From-a.From)*(b.To-a.To)
}

// thin drops the worse of the two closest points until so many are left. To keep simply
// the best would drop the nearly empty and nearly full states, where control matters most.
func (p *population) thin(to int) {
	for len(p.Points) > to {
		least, worse := math.Inf(1), 0
		for a := range p.Points {
			for b := range a {
				apart := p.Points[a].Apart(p.Points[b].State)
				if apart < least {
					least, worse = apart, b
					if p.utilities[a] < p.utilities[b] {
						worse = a
					}
				}
			}
		}
		p.Points = slices.Delete(p.Points, worse, worse+1)
		p.utilities = slices.Delete(p.utilities, worse, worse+1)
		p.stale = true
	}
}
