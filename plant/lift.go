package plant

import "math"

// liftMargin is by how much a pump's shut-off head must exceed the head against it, for some flow to be sure.
const liftMargin = 1.02

// rate works out the flow at full speed of each mover that follows a head: at the setpoints, and at its greatest.
func (p *Plant) rate() {
	var empty, full [MaxStores]float64
	for s := range p.Stores {
		full[s] = p.Stores[s].Capacity
	}
	var best, flows [MaxMovers]float64
	p.Falls(best[:], full[:], empty[:])
	for i := range p.Movers {
		m := &p.Movers[i]
		if !m.Hydraulic() {
			continue
		}
		var alone [MaxMovers]float64
		alone[i] = 1
		best[i] += p.Envelope.Head
		p.HydraulicFlows(flows[:], alone[:], best[:], nil)
		m.Peak = flows[i]
		m.Gain = p.SteadyFlow(i, alone[:])
	}
}

// liftingSpeeds raises each pump's least speed to one at which it lifts, at any level within the limits.
func (r *reader) liftingSpeeds(p *Plant) {
	falls, _ := p.FallsWithin()
	for i := range p.Movers {
		m := &p.Movers[i]
		if m.Pump == nil {
			continue
		}
		lift, shutoff := max(-falls[i], 0), m.Pump.Shutoff()
		if liftMargin*lift > shutoff {
			r.Problemf("movers."+m.Name+".pump", "its curve ends at a head of %s, and at the worst levels within the "+
				"limits the lift is %s with envelope.head; check the curve and the elevations, or narrow the limits",
				p.Units.Head.Format(shutoff), p.Units.Head.Format(lift))
		}
		lifting := roundUp(math.Sqrt(liftMargin * lift / shutoff))
		m.RaisedToLift = lifting > m.MinSpeed
		m.MinSpeed = max(m.MinSpeed, lifting)
	}
}

// roundUp returns a speed to the next thousandth, and no more than 1.
func roundUp(speed float64) float64 { return min(math.Ceil(1000*speed)/1000, 1) }

// LiftingSpeed returns the least speed at which a pump still delivers against the friction that the others
// on its main cause at the given speeds. It is above 1 if there is none, and 0 if no other hinders it.
func (p *Plant) LiftingSpeed(mover int, speeds []float64) float64 {
	pump := p.Movers[mover].Pump
	if pump == nil || !p.Mains[pump.Main].Shared() {
		return 0
	}
	main := &p.Mains[pump.Main]
	var others, flows, gains [MaxMovers]float64
	alone := true
	for _, i := range main.Pumps {
		gains[i] = p.Gains(i).High
		if i != mover && speeds[i] > 0 {
			others[i], alone = speeds[i], false
		}
	}
	if alone {
		return 0
	}
	// The head in the main rises with the lift, so the worst lift is the worst case here too.
	falls, _ := p.FallsWithin()
	p.mainFlows(main, flows[:], others[:], falls[:], gains[:])
	total := 0.0
	for _, i := range main.Pumps {
		total += flows[i]
	}
	return math.Sqrt(max(main.Friction*total*total-falls[mover], 0) / pump.Shutoff())
}

// Lift speeds up, among some movers, each running pump that the others on its main would shut out.
// It returns one that it has sped up, or Outside.
func (p *Plant) Lift(movers []int, speeds []float64) (lifted int) {
	lifted = Outside
	for _, i := range movers {
		if speeds[i] == 0 || speeds[i] >= 1 {
			continue
		}
		least := p.LiftingSpeed(i, speeds)
		if speeds[i] < least {
			speeds[i], lifted = roundUp(least), i
		}
	}
	return lifted
}
