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

// Point returns the band that holds only x.
func Point(x float64) Band { return Band{x, x} }

// Hull returns the narrowest band that holds this one and another.
func (b Band) Hull(other Band) Band { return Band{min(b.Low, other.Low), max(b.High, other.High)} }

// Overlap returns what this band has in common with another. Its Low is above its High if that is nothing.
func (b Band) Overlap(other Band) Band { return Band{max(b.Low, other.Low), min(b.High, other.High)} }
