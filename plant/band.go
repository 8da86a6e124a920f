package plant

// Band is a closed interval.
type Band struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Contains reports whether x lies in the band. NaN does not.
func (b Band) Contains(x float64) bool { return x >= b.Low && x <= b.High }

// Clamp returns the point of the band that is nearest to x.
func (b Band) Clamp(x float64) float64 {
	switch {
	case x < b.Low:
		return b.Low
	case x > b.High:
		return b.High
	}
	return x
}

// Inset returns the band with both ends moved inwards by margin.
func (b Band) Inset(margin float64) Band { return Band{b.Low + margin, b.High - margin} }

// Width returns the distance between the ends.
func (b Band) Width() float64 { return b.High - b.Low }

// Middle returns the point half-way between the ends.
func (b Band) Middle() float64 { return (b.Low + b.High) / 2 }
