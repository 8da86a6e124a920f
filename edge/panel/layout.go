package panel

import (
	"slices"

	"github.com/flyball-control/flyball/plant"
)

// Layout is as much of a plant's description as its mimic and its trends need.
type Layout struct {
	Name   string        `json:"name"`
	Stores []StoreLayout `json:"stores"`
	Movers []MoverLayout `json:"movers"`
	// Faults is set only by a simulator, whose statuses are of the true plant.
	Faults []FaultLayout `json:"faults,omitempty"`
}

// StoreLayout is a store. A source has no limits.
type StoreLayout struct {
	Name     string  `json:"name"`
	Capacity float64 `json:"capacity"`
	Bands
	Demand bool `json:"demand"`
}

// MoverLayout is a mover. Only a paced one has limits. An end is the index of a store, or -1 for outside the plant.
type MoverLayout struct {
	Name     string  `json:"name"`
	Kind     string  `json:"kind"`
	From     int     `json:"from"`
	To       int     `json:"to"`
	MostFlow float64 `json:"most_flow"`
	Bands
}

// Bands are where a level or a flow must be, and should be.
type Bands struct {
	Limits   []float64 `json:"limits,omitempty"`
	Ideal    []float64 `json:"ideal,omitempty"`
	Setpoint float64   `json:"setpoint,omitempty"`
}

// FaultLayout is a kind of fault that a simulator can inject.
type FaultLayout struct {
	Kind    string   `json:"kind"`
	Text    string   `json:"text"`
	Targets []string `json:"targets"`
	Size    *float64 `json:"size"` // one worth trying; nil if the kind has none
}

// NewLayout returns the layout of a plant.
func NewLayout(p *plant.Plant) *Layout {
	bands := func(limited bool, limits, ideal plant.Band, setpoint float64) Bands {
		if !limited {
			return Bands{}
		}
		return Bands{[]float64{limits.Low, limits.High}, []float64{ideal.Low, ideal.High}, setpoint}
	}
	l := &Layout{Name: p.Name}
	for _, s := range p.Stores {
		l.Stores = append(l.Stores, StoreLayout{s.Name, s.Capacity, bands(!s.Source(), s.Limits, s.Ideal, s.Setpoint), s.Demand.Any()})
	}
	for _, m := range p.Movers {
		l.Movers = append(l.Movers, MoverLayout{m.Name, m.Kind.String(), m.From, m.To, m.Gain, bands(m.Paced, m.Limits, m.Ideal, m.Setpoint)})
	}
	return l
}

// alike reports whether the trends of one layout go on in another.
func (l *Layout) alike(other *Layout) bool {
	return l == other || slices.EqualFunc(l.Stores, other.Stores, func(a, b StoreLayout) bool { return a.Name == b.Name }) &&
		slices.EqualFunc(l.Movers, other.Movers, func(a, b MoverLayout) bool { return a.Name == b.Name })
}
