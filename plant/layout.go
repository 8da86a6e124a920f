package plant

import "slices"

// Zone is stores whose levels can only be held together, because gravity or a split joins them
// and not each has a mover of its own. Most zones are one store.
type Zone struct {
	Stores []int
	Movers []int // those that its stores own
}

// arrange works out which store owns each mover, and the zones.
//
// A store with a free mover to the outside, or to a source, can hold its level without troubling any other.
// It leaves each mover that it shares to the store at the far end, which can then hold its level with that, and so on.
// A store with a drain holds its level by itself, and does likewise.
func (p *Plant) arrange() {
	for i := range p.Movers {
		m := &p.Movers[i]
		switch {
		case m.Split != nil || p.limited(m.From) == p.limited(m.To):
			m.Owner = Outside
		case p.limited(m.From):
			p.give(m, m.From)
		default:
			p.give(m, m.To)
		}
	}
	p.handOn(0)
	for s := range p.Stores {
		if p.limited(s) && !slices.Contains(p.Order, s) && (p.Drained(s) || p.Stores[s].MaySpill()) {
			p.Order = append(p.Order, s)
			p.handOn(len(p.Order) - 1)
		}
	}
	p.join()
}

// give makes a store the owner of a mover.
func (p *Plant) give(m *Mover, store int) {
	m.Owner = store
	if !m.Paced && !slices.Contains(p.Order, store) {
		p.Order = append(p.Order, store)
	}
}

// handOn has each store of the order, from the first given, leave its shared movers to the stores at their far ends.
func (p *Plant) handOn(first int) {
	for k := first; k < len(p.Order); k++ {
		store := p.Order[k]
		for i := range p.Movers {
			m := &p.Movers[i]
			switch {
			case m.Owner != Outside || m.Sign(store) == 0:
			case m.Split == nil:
				p.give(m, m.From+m.To-store)
			case p.limited(m.From) && !slices.Contains(p.Order, m.From):
				p.give(m, m.From)
			}
		}
	}
}

// join makes the zones. A store that has no mover of its own joins whatever gravity or a split fills it from.
func (p *Plant) join() {
	label := make([]int, len(p.Stores)) // the same for the stores of one zone
	needy := make([]bool, len(p.Stores))
	for s := range p.Stores {
		_, held := p.Balancer(s)
		label[s], needy[s] = s, p.limited(s) && !held
	}
	merge := func(a, b int) {
		gone := label[b]
		for s := range label {
			if label[s] == gone {
				label[s] = label[a]
			}
		}
	}
	for _, d := range p.Drains {
		if p.limited(d.From) && p.limited(d.To) && (needy[d.To] || d.Route.Submerged) {
			merge(d.From, d.To)
		}
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		if m.Split == nil {
			continue
		}
		if m.Owner == Outside {
			m.Owner = p.splitOwner(m, needy)
		}
		for _, share := range m.Split {
			if share.Store != Outside && needy[share.Store] && m.Owner != m.From {
				merge(m.Owner, share.Store)
			}
		}
	}

	held := p.Order
	p.Order = nil
	for _, first := range held {
		if slices.Contains(p.Order, first) {
			continue
		}
		var zone Zone
		for s := range p.Stores {
			if label[s] == label[first] {
				zone.Stores = append(zone.Stores, s)
			}
		}
		for i := range p.Movers {
			if slices.Contains(zone.Stores, p.Movers[i].Owner) {
				zone.Movers = append(zone.Movers, i)
			}
		}
		p.Order = append(p.Order, zone.Stores...)
		p.Zones = append(p.Zones, zone)
	}
}

// splitOwner returns a store that a split mover fills and that has no other mover, or else the innermost that it joins.
func (p *Plant) splitOwner(m *Mover, needy []bool) int {
	for _, share := range m.Split {
		if share.Store != Outside && needy[share.Store] {
			return share.Store
		}
	}
	for _, s := range slices.Backward(p.Order) {
		if m.Sign(s) != 0 {
			return s
		}
	}
	return Outside
}

// Balancer returns the first free mover that a store owns. A store that gravity holds may have none.
func (p *Plant) Balancer(store int) (mover int, ok bool) {
	for i := range p.Movers {
		if !p.Movers[i].Paced && p.Movers[i].Owner == store {
			return i, true
		}
	}
	return 0, false
}

// ZoneOf returns the zone that a store is in, or nil if it is in none.
func (p *Plant) ZoneOf(store int) *Zone {
	for z := range p.Zones {
		if slices.Contains(p.Zones[z].Stores, store) {
			return &p.Zones[z]
		}
	}
	return nil
}

// Shared reports whether a mover reaches a store with limits beyond its owner's zone.
// Its owner moves it, and the other must bear it.
func (p *Plant) Shared(mover int) bool {
	m := &p.Movers[mover]
	zone := p.ZoneOf(m.Owner)
	for s := range p.Stores {
		if m.Sign(s) != 0 && p.limited(s) && (zone == nil || !slices.Contains(zone.Stores, s)) {
			return true
		}
	}
	return false
}

// Plain reports whether a zone is one store with no inflow, group, split or overflow, whose level changes no flow.
// Its level is then only the sum of what its movers have carried, less its demand.
func (p *Plant) Plain(zone *Zone) bool {
	s := zone.Stores[0]
	if len(zone.Stores) > 1 || p.Stores[s].Inflow.Any() || p.Stores[s].Overflows {
		return false
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		if m.Sign(s) != 0 && (m.Hydraulic() || m.Group != nil || m.Split != nil) {
			return false
		}
	}
	return !slices.ContainsFunc(p.Drains, func(d Drain) bool { return d.Effect(s) != 0 }) &&
		!slices.ContainsFunc(p.Stores, func(other Store) bool { return other.MaySpill() && other.OverflowTo == s })
}

func (p *Plant) limited(store int) bool { return store != Outside && !p.Stores[store].Source() }

// SpillOrder lists the stores so that each comes before the one that it overflows into.
func (p *Plant) SpillOrder() []int {
	order, falls := make([]int, len(p.Stores)), make([]int, len(p.Stores))
	for s := range order {
		order[s] = s
		falls[s] = p.spillPath(s)
	}
	slices.SortStableFunc(order, func(a, b int) int { return falls[b] - falls[a] })
	return order
}

// spillPath returns how many stores an overflow can pass through. It is the number of stores if they form a ring.
func (p *Plant) spillPath(store int) (length int) {
	for s := p.Stores[store].SpillsInto(); s != Outside && length < len(p.Stores); s = p.Stores[s].SpillsInto() {
		length++
	}
	return length
}
