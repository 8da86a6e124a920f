package plant

import "math"

// Route is the elevations between which a pump, a valve or a drain works.
type Route struct {
	// FromSurface says that it draws on the surface of its store. Otherwise that surface stays at Suction.
	FromSurface bool
	Suction     float64
	// It lets out at Discharge. If it is Submerged, the surface of the store that it fills counts once that is higher.
	Discharge float64
	Submerged bool
}

// ends returns the elevations at the two ends of a route, given the levels of its stores.
func (p *Plant) ends(r *Route, from, to int, fromLevels, toLevels []float64) (upstream, downstream float64) {
	upstream, downstream = r.Suction, r.Discharge
	if r.FromSurface {
		upstream = p.Stores[from].Surface(fromLevels[from])
	}
	if r.Submerged {
		downstream = max(downstream, p.Stores[to].Surface(toLevels[to]))
	}
	return upstream, downstream
}

// Falls fills in, for each mover that follows a head, how far its discharge lies below its suction.
// That is negative for a lift. The levels at the two ends are given apart, so that each can be at its own bound.
func (p *Plant) Falls(falls, fromLevels, toLevels []float64) {
	for i := range p.Movers {
		m := &p.Movers[i]
		if !m.Hydraulic() {
			continue
		}
		// Pumps that stand side by side are the usual case, and a strapping table is slow to read.
		if i > 0 && p.Movers[i-1].Hydraulic() && m.sameRoute(&p.Movers[i-1]) {
			falls[i] = falls[i-1]
			continue
		}
		upstream, downstream := p.ends(&m.Route, m.From, m.To, fromLevels, toLevels)
		falls[i] = upstream - downstream
	}
}

func (m *Mover) sameRoute(other *Mover) bool {
	return m.From == other.From && m.To == other.To && m.Route == other.Route
}

// Orifice passes the flow K·head^Exponent.
type Orifice struct{ K, Exponent float64 }

// Flow returns the flow under a head. There is none without one.
func (o Orifice) Flow(head float64) float64 {
	switch {
	case head <= 0:
		return 0
	case o.Exponent == 0.5:
		return o.K * math.Sqrt(head)
	}
	return o.K * math.Pow(head, o.Exponent)
}

// Valve is an orifice that a command opens. Nothing flows back through it.
type Valve struct {
	Orifice
	// Rangeability is 0 for a linear valve. An equal-percentage one passes so many times more
	// when it is fully open than when it has just left its seat.
	Rangeability float64
}

// Opening returns the share of the full flow that passes at a position.
func (v *Valve) Opening(position float64) float64 {
	if v.Rangeability == 0 || position <= 0 {
		return position
	}
	return math.Pow(v.Rangeability, position-1)
}

// Position is the inverse of Opening. It is 0 for an opening that is too small for the valve.
func (v *Valve) Position(opening float64) float64 {
	if v.Rangeability == 0 {
		return opening
	}
	return max(0, 1+math.Log(opening)/math.Log(v.Rangeability))
}

// Drain lets a store run out by gravity, with no command. One that is submerged flows either way.
type Drain struct {
	Name     string
	From, To int // To may be Outside
	Route    Route
	Orifice  Orifice
}

// DrainFlow returns a drain's flow. The levels at its two ends are given as for Falls.
//
// A square root is so steep near no head that a step would overshoot. So the flow is never more than would
// level the two ends in two periods, which matters only in the last fraction of a millimetre.
func (p *Plant) DrainFlow(drain int, fromLevels, toLevels []float64) float64 {
	d := &p.Drains[drain]
	upstream, downstream := p.ends(&d.Route, d.From, d.To, fromLevels, toLevels)
	upstream = max(upstream, d.Route.Discharge)
	if upstream == downstream {
		return 0
	}
	between := func(s *Store) float64 {
		return math.Abs(s.Shape.Volume(upstream-s.Elevation) - s.Shape.Volume(downstream-s.Elevation))
	}
	volume := between(&p.Stores[d.From])
	if d.Route.Submerged {
		volume = min(volume, between(&p.Stores[d.To]))
	}
	fall := upstream - downstream
	return math.Copysign(min(d.Orifice.Flow(math.Abs(fall)), volume/(2*Period)), fall)
}

// MostDrainFlow returns the largest flow of a drain's law, either way.
func (p *Plant) MostDrainFlow(drain int) float64 {
	var empty, full [MaxStores]float64
	for s := range p.Stores {
		full[s] = p.Stores[s].Capacity
	}
	return max(p.DrainFlow(drain, full[:], empty[:]), -p.DrainFlow(drain, empty[:], full[:]))
}

// Effect returns what each litre that the drain carries adds to a store: 1, -1 or 0.
func (d *Drain) Effect(store int) float64 {
	switch store {
	case d.To:
		return 1
	case d.From:
		return -1
	}
	return 0
}

// Drained reports whether gravity can take material out of a store.
func (p *Plant) Drained(store int) bool {
	for k := range p.Drains {
		d := &p.Drains[k]
		if d.From == store || d.To == store && d.Route.Submerged {
			return true
		}
	}
	return false
}
