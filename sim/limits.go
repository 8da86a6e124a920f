package sim

import (
	"math"
	"slices"

	"github.com/flyball-control/flyball/plant"
)

// PromisedLevels returns the band in which the controller must keep a store's level.
//
// From a stop request on, a zone gives up each limit that something would go on pushing it towards:
// the lower for a demand or a drain, and the upper for an inflow or for gravity from outside the zone.
// A store that may spill has no upper limit at any time.
func PromisedLevels(p *plant.Plant, store int, stopping bool) plant.Band {
	band := p.Stores[store].Limits
	if p.Stores[store].MaySpill() {
		band.High = math.Inf(1)
	}
	if !stopping {
		return band
	}
	zone := p.ZoneOf(store)
	if zone == nil {
		return band
	}
	for _, s := range zone.Stores {
		if p.Stores[s].Demand.Any() || p.Drained(s) {
			band.Low = math.Inf(-1)
		}
		if p.Stores[s].Inflow.Any() || filledFromOutside(p, zone, s) {
			band.High = math.Inf(1)
		}
	}
	return band
}

// filledFromOutside reports whether a drain from beyond its zone, or a weir, leads into a store.
func filledFromOutside(p *plant.Plant, zone *plant.Zone, store int) bool {
	drains := func(d plant.Drain) bool { return d.To == store && !slices.Contains(zone.Stores, d.From) }
	spills := func(s plant.Store) bool { return s.MaySpill() && s.OverflowTo == store }
	return slices.ContainsFunc(p.Drains, drains) || slices.ContainsFunc(p.Stores, spills)
}
