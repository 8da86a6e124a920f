package safety

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

// Stray bounds the flow of a mover that was switched off from an unknown speed. It adds to the model's.
type Stray struct {
	Flow float64 `json:"flow"` // at the most
	Lag  float64 `json:"lag"`
	// The seconds for which the flow may stay undiminished at each end. Once they are negative it has been dying away.
	Near float64 `json:"near"`
	Far  float64 `json:"far"`
}

// Unsettle says that the outputs have just gone off, and that nothing is known of what they were before, on
// any of the given circuits. After a trip the model may be wrong, since hard wiring or a coupler may have acted first.
func (b *Belief) Unsettle(circuits ...*plant.Plant) {
	b.Model.CopyFrom(plant.NewModel(b.Model.Plant(), plant.Period))
	b.Strays = make([]Stray, len(b.Model.Movers))
	for i := range b.Strays {
		s := &b.Strays[i]
		for _, p := range circuits {
			m := &p.Movers[i]
			// The first period is for the write to take effect.
			near := plant.Period + m.RampTime()
			*s = Stray{max(s.Flow, m.MostFlow(p.Envelope.Gain)), max(s.Lag, m.Lag), max(s.Near, near), max(s.Far, near+m.Delay)}
		}
		b.Model.Movers[i].Held = 0
	}
}

// Unsettled reports whether stray flows could still move a level by more than the error of a reading.
func (b *Belief) Unsettled() bool {
	for s := range b.Levels {
		if in, out := b.straying(s); max(in, out) > b.Model.Plant().Envelope.LevelError {
			return true
		}
	}
	return false
}

// straying returns the most that stray flows can yet put into a store, and take from it.
func (b *Belief) straying(store int) (in, out float64) {
	for i := range b.Strays {
		switch s, m := &b.Strays[i], &b.Model.Plant().Movers[i]; store {
		case m.To:
			in += s.volume(s.Far)
		case m.From:
			out += s.volume(s.Near)
		}
	}
	return in, out
}

func (b *Belief) dropSpentStrays() {
	const spent = 1e-3 // of the error of a reading, which the margins cover
	for _, s := range b.Strays {
		if s.volume(s.Far) > spent*b.Model.Plant().Envelope.LevelError {
			return
		}
	}
	b.Strays = nil
}

// volume returns what is yet to pass an end.
func (s *Stray) volume(undiminished float64) float64 {
	if undiminished >= 0 {
		return s.Flow * (undiminished + s.Lag)
	}
	return s.Flow * s.Lag * math.Exp(undiminished/s.Lag)
}

// flow returns the present bound at the near end.
func (s *Stray) flow() float64 {
	if s.Near >= 0 {
		return s.Flow
	}
	return s.Flow * math.Exp(s.Near/s.Lag)
}

// advance returns the most that passes each end in a period.
func (s *Stray) advance() (left, arrived float64) {
	left, arrived = s.volume(s.Near), s.volume(s.Far)
	s.Near, s.Far = s.Near-plant.Period, s.Far-plant.Period
	return left - s.volume(s.Near), arrived - s.volume(s.Far)
}
