package safety

import (
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// Bearable returns the largest lasting inflow, for the upper side, or demand, for the lower, that the movers which
// are now available are sure to carry at a store's limit. Where that is not known it is the top of the flow's range.
func (p *Projector) Bearable(store int, side model.Side) float64 {
	top, running := loadOn(&p.plant.Stores[store], side).Range.High, p.plan(Running)
	for _, backups := range running.backups {
		for _, b := range backups {
			if b.Side == side && b.bestEffort && b.zone.Stores[0] == store {
				return max(top-b.drift()-running.lastingSideFlow(), 0)
			}
		}
	}
	return top
}

// Promised returns up to what lasting inflow, or demand, a store's limit on that side is promised.
// It is what is Bearable, within the flow's range.
func (p *Projector) Promised(store int, side model.Side) float64 {
	return min(p.Bearable(store, side), loadOn(&p.plant.Stores[store], side).Range.High)
}

// MayBeOverloaded reports whether a store has a limit on one side, and an inflow or a demand
// that is allowed to be more than its movers can carry. A plain store's demand is not.
func MayBeOverloaded(p *plant.Plant, store int, side model.Side) bool {
	return Promises(p, store, side, false) && loadOn(&p.Stores[store], side).Any() && !p.Plain(p.ZoneOf(store))
}
