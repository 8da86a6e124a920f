package plant

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Fingerprint identifies all that the plant's description means to a controller, and nothing of how its file is written.
//
// Certificates hold it, so it must never change for a plant that an earlier release could describe.
// A new figure keeps to that by being left out while it is zero.
func (p *Plant) Fingerprint() string {
	var text strings.Builder
	put := func(name string, figures ...float64) {
		for k, figure := range figures {
			if figure != 0 {
				fmt.Fprintf(&text, " %s%d=%.10g", name, k, figure) // derived figures differ in their last bits between CPUs
			}
		}
	}
	e := p.Envelope
	put("period", Period, float64(p.DecisionEvery))
	put("envelope", e.Gain, e.LevelError, e.SideFlow, e.SideVolume, e.Power)
	for _, s := range p.Stores {
		fmt.Fprintf(&text, "\nstore %s", s.Name)
		put("size", s.Capacity, s.LevelNoise, s.RefillAt)
		put("targets", s.Limits.Low, s.Limits.High, s.Ideal.Low, s.Ideal.High, s.Setpoint)
		put("demand", s.Demand.Usual, s.Demand.Range.Low, s.Demand.Range.High)
	}
	for _, m := range p.Movers {
		fmt.Fprintf(&text, "\nmover %s %s %d %d", m.Name, m.Kind, m.From, m.To)
		put("drive", m.Ramp, m.MinSpeed, m.Rate, m.MinOn, m.MinOff, m.DriveNoise)
		put("timer", m.Timer.SpinUp, m.Timer.Span, m.Timer.Tick)
		put("flow", m.Gain, m.Curve, m.Lag, m.Delay)
		put("coupling", m.Coupling...)
		put("targets", m.Limits.Low, m.Limits.High, m.Ideal.Low, m.Ideal.High, m.Setpoint)
		put("power", m.Power.Shutoff, m.Power.PerFlow, m.Draw.Off, m.Draw.Least, m.Draw.Full)
	}
	sum := sha256.Sum256([]byte(text.String()))
	return hex.EncodeToString(sum[:])
}
