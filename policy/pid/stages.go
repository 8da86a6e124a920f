package pid

import (
	"iter"
	"math"

	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy"
)

// restage returns the stage for a load, and a level that is so far on the side that needs more pumping.
func (s *stager) restage(o *policy.Observation, stage model.Set, load, excess float64) model.Set {
	// way is +1 if the level calls for more and -1 for less. Beyond is 0 at the end of the band.
	way, beyond := 1.0, excess/s.moreRoom-1
	if excess < 0 {
		way, beyond = -1, -excess/s.lessRoom-1
	}
	// The further the level has got, the more it takes to be sure of turning it round.
	needed := load + way*(surplus*max(load, s.step/2)+2*s.step*max(beyond, 0))
	if way*(s.flow(o, stage, (1+way)/2)-needed) >= 0 {
		return s.rotate(o, stage)
	}
	early := beyond > -0.75 || stage == 0
	if beyond < 0 && !early {
		return s.rotate(o, stage)
	}
	next := s.choose(o, stage, needed, way)
	if beyond >= 0 || s.follows(o, next, load) {
		return next
	}
	return s.rotate(o, stage)
}

// follows reports whether a stage can be turned well down, and can match a load by its speed alone.
// There is no reason to let the level wander before changing to such a one.
func (s *stager) follows(o *policy.Observation, stage model.Set, load float64) bool {
	const leeway = 0.1
	least, most := s.flow(o, stage, 0), s.flow(o, stage, 1)
	return least < wideTurndown*most && load > (1+leeway)*least && load < (1-leeway)*most
}

// choose returns the stage, one change away, that just reaches a flow if way is +1 or just gets down to it if way
// is -1. If none does, it returns the one that comes nearest.
func (s *stager) choose(o *policy.Observation, stage model.Set, flow, way float64) model.Set {
	const worthwhile = 0.1 // of the weakest pump's flow
	spareOf := func(stage model.Set) float64 { return way * (s.flow(o, stage, (1+way)/2) - flow) }
	best, bestSpare, present := stage, math.Inf(-1), spareOf(stage)
	for next := range s.changes(o, stage, way) {
		spare := spareOf(next)
		if spare-present < worthwhile*s.step && !s.short(stage) {
			continue
		}
		if bestSpare < 0 && spare > bestSpare || spare >= 0 && spare < bestSpare {
			best, bestSpare = next, spare
		}
	}
	return best
}

// changes yields the stages with one more pump, if way is +1, or else one fewer;
// and those with one pump exchanged for another that is not its like.
func (s *stager) changes(o *policy.Observation, stage model.Set, way float64) iter.Seq[model.Set] {
	return func(yield func(model.Set) bool) {
		for _, i := range s.pumps {
			if !s.isNext(o, stage, i) {
				continue
			}
			switch {
			case way > 0 && !stage.Has(i) && s.allows(stage.With(i)) && !yield(stage.With(i)):
				return
			case way < 0 && stage.Has(i) && !s.short(stage.Without(i)) && !yield(stage.Without(i)):
				return
			}
			for _, j := range s.pumps {
				out, in, next := &s.plant.Movers[i], &s.plant.Movers[j], stage.Without(i).With(j)
				exchanges := stage.Has(i) && !stage.Has(j) && !alike(in, out)
				if exchanges && s.isNext(o, stage, j) && s.allows(next) && !s.short(next) && !yield(next) {
					return
				}
			}
		}
	}
}

// alike reports whether two pumps have about the same flow, and can be turned down about as far.
func alike(a, b *plant.Mover) bool {
	return model.Alike(a, b) && math.Abs(a.MinSpeed-b.MinSpeed) < 0.05
}

// isNext reports whether a pump may be switched, and it is its turn among its likes:
// the one that has run least is the next to start, and the one that has run most the next to stop.
func (s *stager) isNext(o *policy.Observation, stage model.Set, pump int) bool {
	if s.wait(o, pump) > 0 {
		return false
	}
	for _, i := range s.pumps {
		a, b := &s.plant.Movers[i], &s.plant.Movers[pump]
		if stage.Has(i) != stage.Has(pump) || a.Group != b.Group || !alike(a, b) || s.wait(o, i) > 0 {
			continue
		}
		lead := o.Model.Movers[i].RunTime - o.Model.Movers[pump].RunTime
		if stage.Has(pump) && lead > 0 || !stage.Has(pump) && lead < 0 {
			return false
		}
	}
	return true
}

// rotate exchanges a pump that has run far longer than a like one of its group.
func (s *stager) rotate(o *policy.Observation, stage model.Set) model.Set {
	for _, i := range s.pumps {
		out := &s.plant.Movers[i]
		if !stage.Has(i) || out.Group == nil || out.Group.RotateAfter == 0 {
			continue
		}
		for _, j := range out.Group.Movers {
			due := o.Model.Movers[i].RunTime-o.Model.Movers[j].RunTime > out.Group.RotateAfter
			if due && !stage.Has(j) && alike(out, &s.plant.Movers[j]) && s.wait(o, i) == 0 && s.isNext(o, stage, j) {
				return stage.Without(i).With(j)
			}
		}
	}
	return stage
}

// allows reports whether a stage runs no more of any group than may run.
func (s *stager) allows(stage model.Set) bool {
	return !s.anyGroup(func(g *plant.Group) bool { return stage.Count(g.Movers) > g.MostRunning })
}

// short reports whether a stage runs fewer of a group than should.
func (s *stager) short(stage model.Set) bool {
	return s.anyGroup(func(g *plant.Group) bool { return stage.Count(g.Movers) < g.LeastRunning })
}

func (s *stager) anyGroup(holds func(*plant.Group) bool) bool {
	for _, i := range s.pumps {
		g := s.plant.Movers[i].Group
		if g != nil && g.Movers[0] == i && holds(g) {
			return true
		}
	}
	return false
}
