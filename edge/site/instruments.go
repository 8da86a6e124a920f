package site

import (
	"math"
	"strings"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

const defaultFrozenAfter = 10

func (w *wirer) store(store plant.Store) {
	c, key := &w.site.Control, "stores."+store.Name
	t := w.doc.Stores[store.Name]
	k, tag := w.required(key+".level", t.Level, inputNumber)
	w.measures(k, audit.Level, store.Name, "L")
	if k != safety.Unwired && !store.Source() && (tag.Low >= store.Limits.Low && store.Limits.Low > 0 || tag.High <= store.Limits.High) {
		w.Problemf("tags."+tag.Name+".range", "[%v, %v] cannot show the level leaving the limits [%v, %v] of %s; give the sensor's range in litres",
			tag.Low, tag.High, store.Limits.Low, store.Limits.High, store.Name)
	}
	if !w.Has(key+".frozen_after") && k != safety.Unwired {
		t.FrozenAfter = defaultFrozenAfter
		w.doc.Stores[store.Name] = t
	}
	if t.FrozenAfter != 0 {
		w.Between(key+".frozen_after", float64(t.FrozenAfter), 5, 3600, "0 for no check, or a number of scans")
	}
	if step := resolution(tag); step > store.LevelError {
		w.Problemf("tags."+tag.Name, "one step of this signal is %.3g L, more than the plant file's envelope.level_error; raise that, or narrow the sensor's range", step)
	} else if same := step / (2 * math.Sqrt(math.Pi) * store.LevelNoise); t.FrozenAfter > 0 && math.Pow(same, float64(t.FrozenAfter-1)) > 1e-7 {
		w.Problemf(key+".frozen_after", "with steps of %.3g L and a level_noise of %v, a sound sensor could repeat itself %d times; raise this, or write 0", step, store.LevelNoise, t.FrozenAfter)
	}
	c.Level, c.FrozenAfter = append(c.Level, k), append(c.FrozenAfter, t.FrozenAfter)
}

// resolution returns the smallest change that a tag can show, or 0 if that is too small to matter or not known.
func resolution(tag fieldbus.Tag) float64 {
	switch {
	case tag.Area == fieldbus.InputWord || tag.Area == fieldbus.OutputWord:
		return (tag.High - tag.Low) / 4095
	case tag.Type == "" || tag.Type == fieldbus.Float32 || tag.Type == fieldbus.Float64:
		return 0
	case tag.RawLow != tag.RawHigh:
		return (tag.High - tag.Low) / (tag.RawHigh - tag.RawLow)
	}
	return 1
}

func (w *wirer) mover(i int, m *plant.Mover) {
	c, name, key := &w.site.Control, m.Name, "movers."+m.Name
	t := w.doc.Movers[name]
	w.command(m)
	speed, speedTag := w.optional(key+".speed", t.Speed, inputNumber)
	power, powerTag := w.optional(key+".power", t.Power, inputNumber)
	w.measures(speed, audit.Speed, name, "")
	w.measures(power, audit.Power, name, "kW")
	w.fraction(speedTag)
	for _, p := range append([]*plant.Plant{c.Plant}, c.Circuits...) {
		speeds := p.SetpointSpeeds()
		usual := p.Movers[i].PowerAt(speeds[i], p.SteadyFlow(i, speeds)*(1+p.Envelope.Gain))
		if powerTag.Low != powerTag.High && usual > powerTag.High {
			w.Problemf("tags."+powerTag.Name+".range", "on circuit %s the plant file has this drive drawing up to %.3g kW at its setpoint; correct the range or the power law", p.Circuit, usual)
		}
	}
	c.Speed, c.Power = append(c.Speed, speed), append(c.Power, power)
}

// fraction refuses a range in hertz or percent, which would run a mover at a fiftieth or a hundredth of what was meant.
func (w *wirer) fraction(tag fieldbus.Tag) {
	if tag.Name != "" && (tag.Low != 0 || tag.High < 1 || tag.High > 2) {
		w.Problemf("tags."+tag.Name+".range", "a speed is a fraction of full speed; write [0, 1], or [0, 1.2] if the signal ends at 120%%")
	}
}

// command wires the outputs that move a mover: a speed, a run signal, or a duration and the signal that begins it.
func (w *wirer) command(m *plant.Mover) {
	wiring, key, t := &w.site.Wiring, "movers."+m.Name, w.doc.Movers[m.Name]
	command, commandTag, full, findRun := safety.Unwired, fieldbus.Tag{}, 1.0, w.required
	if m.Kind == plant.OnOff {
		w.forbid(key, "an on-off mover has only a run signal", []string{"command"})
	} else {
		command, commandTag = w.required(key+".command", t.Command, outputNumber)
	}
	switch m.Kind {
	case plant.Variable:
		w.fraction(commandTag)
		findRun = w.optional
	case plant.Timed:
		if full = w.site.Control.Plant.Interval(); command != safety.Unwired && (commandTag.Low != 0 || commandTag.High < full) {
			w.Problemf("tags."+commandTag.Name+".range", "a timed mover's command is in seconds, up to the time between two decisions; write [0, %v]", full)
		}
	}
	run, _ := findRun(key+".run", t.Run, outputBit)
	if resolution(commandTag) > 0.001*full {
		w.Problemf("tags."+commandTag.Name+".raw", "a command needs a scale of 1000 steps or more; give the device's numbers for the two ends of the range, such as raw = [0, 16384]")
	}
	if commandTag.RawLow < 0 {
		w.Problemf("tags."+commandTag.Name+".raw", "the safe value would be sent as %v, which a drive takes for reverse; give its numbers for standstill and full speed, such as raw = [0, 16384]", commandTag.RawLow)
	}
	wiring.Command, wiring.Run, wiring.Full = append(wiring.Command, command), append(wiring.Run, run), append(wiring.Full, full)
}

// measures records the role of an input, whose unit, if it states one, must be the plant's.
func (w *wirer) measures(k int, role audit.Role, of, unit string) {
	if k == safety.Unwired {
		return
	}
	input := &w.site.Inputs[k]
	input.Role, input.Of = role, of
	if unit != "" && input.Unit != "" && !strings.EqualFold(input.Unit, unit) {
		w.Problemf("tags."+input.Tag+".unit", "a %s is in %s, not %q; convert the range and write unit = %q", role, unit, input.Unit, unit)
	}
}

// SignalTags returns the tag of each store's level and each mover's command, speed and power, by names such as "tank_level". One that is not wired is "".
func (s *Site) SignalTags() map[string]string {
	tags := map[string]string{}
	for i, m := range s.Control.Plant.Movers {
		tags[m.Name+"_command"], tags[m.Name+"_speed"], tags[m.Name+"_power"] = "", "", ""
		if k := s.Wiring.Command[i]; k != safety.Unwired {
			tags[m.Name+"_command"] = s.Outputs[k].Name
		}
	}
	for _, input := range s.Inputs {
		if input.Role != "" {
			tags[input.Of+"_"+string(input.Role)] = input.Tag
		}
	}
	return tags
}
