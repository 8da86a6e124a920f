package site

import (
	"math"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/fieldbus/opcua"
	"github.com/flyball-control/flyball/internal/tomlfile"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

const defaultFrozenAfter = 10

// StatusTags says which outputs tell a PLC of the controller. Each may be safety.Unwired.
type StatusTags struct{ Ready, State, Cause int }

// shape is what a role asks of its tag.
type shape struct{ output, bit bool }

var (
	inputBit, inputNumber   = shape{bit: true}, shape{}
	outputBit, outputNumber = shape{output: true, bit: true}, shape{output: true}
)

func (s shape) String() string {
	return map[shape]string{inputBit: "input bit", inputNumber: "input number", outputBit: "output bit", outputNumber: "output number"}[s]
}

// wirer gives tags their roles, at most one each.
type wirer struct {
	*reader
	inputs []fieldbus.Tag
	usedBy map[string]string // by tag: the key that gave it its role
}

// wire connects the tags to the plant's stores and movers.
func (r *reader) wire(depth depth) {
	s := &r.site
	c, w := &s.Control, &wirer{reader: r, usedBy: map[string]string{}}
	for _, d := range s.Devices {
		w.inputs = append(w.inputs, d.Inputs...)
		w.usedBy[d.Heartbeat.From], w.usedBy[d.Heartbeat.To] = "devices."+d.Name+".heartbeat.from", "devices."+d.Name+".heartbeat.to"
	}
	for _, tag := range w.inputs {
		c.Tags = append(c.Tags, tag.Name)
		s.Inputs = append(s.Inputs, audit.Input{Tag: tag.Name, Unit: tag.Unit})
	}

	w.run()
	var stores, movers []string
	for _, store := range c.Plant.Stores {
		stores = append(stores, store.Name)
		w.store(store)
	}
	for i, mover := range c.Plant.Movers {
		movers = append(movers, mover.Name)
		w.mover(i, mover.Name)
	}
	w.strays("stores", tomlfile.Names(r.File, "stores", r.doc.Stores), stores)
	w.strays("movers", tomlfile.Names(r.File, "movers", r.doc.Movers), movers)
	s.Status.Ready, _ = w.optional("status.ready", r.doc.Status.Ready, outputBit)
	s.Status.State, s.Status.Cause = w.code("status.state", r.doc.Status.State), w.code("status.cause", r.doc.Status.Cause)
	if r.Err() != nil {
		return
	}

	w.dependencies()
	// An output that nothing drives is a pump or a valve that will never move.
	for _, tag := range s.Outputs {
		if w.usedBy[tag.Name] == "" && depth == complete {
			r.Problemf("tags."+tag.Name, "nothing drives this output; name it under a mover, in run.enable or in [status], or remove it")
		}
	}
}

func (w *wirer) run() {
	c, t := &w.site.Control, &w.doc.Run
	c.Request, _ = w.required("run.request", t.Request, inputBit)
	if !w.Has("run.interlocks") {
		w.Problemf("run.interlocks", "missing; list the input bits that must be on, such as the emergency stop's, or write [] for none")
	}
	c.Interlocks, c.Permissives = w.list("run.interlocks", t.Interlocks, inputBit), w.list("run.permissives", t.Permissives, inputBit)
	w.site.Wiring.Enable = w.list("run.enable", t.Enable, outputBit)
	if t.Circuit == "" && t.Circuits == nil {
		return
	}
	c.Selector, _ = w.required("run.circuit", t.Circuit, inputNumber)
	for _, name := range t.Circuits {
		p, err := w.site.Plant.Circuit(name)
		if err != nil {
			w.Problemf("run.circuits", "%v", err)
			continue
		}
		c.Circuits = append(c.Circuits, p)
	}
	if !slices.Contains(c.Circuits, c.Plant) {
		w.Problemf("run.circuits", "list the circuits that run.circuit numbers, from 1, and among them %q, which simulations use", c.Plant.Circuit)
	}
}

// dependencies works out what the controller needs of each device, and that a dead controller or a dead PLC would be noticed.
func (w *wirer) dependencies() {
	s := &w.site
	needed, moving := s.Control.Needed(), slices.Concat(s.Wiring.Command, s.Wiring.Run, s.Wiring.Enable)
	in, out := 0, 0
	for k := range s.Devices {
		d := &s.Devices[k]
		within := func(from, count int) func(int) bool { return func(k int) bool { return k >= from && k < from+count } }
		d.Moves = slices.ContainsFunc(moving, within(out, len(d.Outputs)))
		switch hasRole := func(t fieldbus.Tag) bool { return w.usedBy[t.Name] != "" && t.Name != d.Heartbeat.From }; {
		case d.Moves || slices.ContainsFunc(needed, within(in, len(d.Inputs))):
			d.Use = bank.Needed
		case len(d.Outputs) > 0 || slices.ContainsFunc(d.Inputs, hasRole):
			d.Use = bank.Useful
		default:
			d.Use = bank.Recorded
		}
		w.echoes(d)
		in, out = in+len(d.Inputs), out+len(d.Outputs)

		key := "devices." + d.Name
		wago := d.Modbus != nil && d.Modbus.Profile == modbus.ProfileWago
		if d.Moves && !wago && d.Heartbeat.To == "" && !w.doc.Devices[d.Name].OwnWatchdog {
			w.Problemf(key, "nothing would stop its outputs if the controller died; give it heartbeat.to and have it watch that, or set its own communication timeout and write own_watchdog = true")
		}
		if d.Use == bank.Needed && d.OPCUA != nil && !w.Has(key+".heartbeat.from") {
			w.Problemf(key, `a server can go on serving old values as good; name a tag that its program keeps changing in heartbeat.from, or write heartbeat.from = "" to do without`)
		}
	}
}

// echoes refuses an input with a role that would only read back one of our own outputs.
func (w *wirer) echoes(d *Device) {
	writers := map[opcua.Node]string{}
	for _, tag := range d.Outputs {
		if node, err := opcua.ParseNode(tag.Node); err == nil {
			writers[node] = tag.Name
		}
	}
	for _, tag := range d.Inputs {
		if node, err := opcua.ParseNode(tag.Node); err == nil && writers[node] != "" && w.usedBy[tag.Name] != "" {
			w.Problemf("tags."+tag.Name+".node", "%s would only hear what we write to %s; name the node that the PLC writes", w.usedBy[tag.Name], writers[node])
		}
	}
}

func (w *wirer) strays(table string, names, known []string) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			w.Problemf(table+"."+name, "the plant file has no such entry; use one of: %s", strings.Join(known, ", "))
		}
	}
}

func (w *wirer) store(store plant.Store) {
	c, key := &w.site.Control, "stores."+store.Name
	t := w.doc.Stores[store.Name]
	k, tag := w.required(key+".level", t.Level, inputNumber)
	w.measures(k, audit.Level, store.Name, "L")
	if k != safety.Unwired && (tag.Low >= store.Limits.Low && store.Limits.Low > 0 || tag.High <= store.Limits.High) {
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
	if step := resolution(tag); step > c.Plant.Envelope.LevelError {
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

func (w *wirer) mover(i int, name string) {
	c, wiring, key := &w.site.Control, &w.site.Wiring, "movers."+name
	t := w.doc.Movers[name]
	command, commandTag := w.required(key+".command", t.Command, outputNumber)
	run, _ := w.optional(key+".run", t.Run, outputBit)
	speed, speedTag := w.optional(key+".speed", t.Speed, inputNumber)
	power, powerTag := w.optional(key+".power", t.Power, inputNumber)
	w.measures(speed, audit.Speed, name, "")
	w.measures(power, audit.Power, name, "kW")
	// A range in hertz or percent would run the mover at a fiftieth or a hundredth of what was meant.
	for _, tag := range []fieldbus.Tag{commandTag, speedTag} {
		if tag.Name != "" && (tag.Low < 0 || tag.Low > 0 || tag.High < 1 || tag.High > 2) {
			w.Problemf("tags."+tag.Name+".range", "a speed is a fraction of full speed; write [0, 1], or [0, 1.2] if the signal ends at 120%%")
		}
	}
	for _, p := range append([]*plant.Plant{c.Plant}, c.Circuits...) {
		speeds := p.SetpointSpeeds()
		usual := p.Movers[i].Power.At(speeds[i], p.SteadyFlow(i, speeds)*(1+p.Envelope.Gain))
		if powerTag.Low != powerTag.High && usual > powerTag.High {
			w.Problemf("tags."+powerTag.Name+".range", "on circuit %s the plant file has this drive drawing up to %.3g kW at its setpoint; correct the range or the power law", p.Circuit, usual)
		}
	}
	if resolution(commandTag) > 0.001 {
		w.Problemf("tags."+commandTag.Name+".raw", "a speed command needs a scale of 1000 steps or more; give the device's numbers for the two ends of the range, such as raw = [0, 16384]")
	}
	if commandTag.RawLow < 0 {
		w.Problemf("tags."+commandTag.Name+".raw", "the safe value would be sent as %v, which a drive takes for reverse; give its numbers for standstill and full speed, such as raw = [0, 16384]", commandTag.RawLow)
	}
	wiring.Command, wiring.Run = append(wiring.Command, command), append(wiring.Run, run)
	c.Speed, c.Power = append(c.Speed, speed), append(c.Power, power)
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

// code finds an output that carries a number as it is.
func (w *wirer) code(key, name string) int {
	k, tag := w.optional(key, name, outputNumber)
	if tag.Low != tag.High {
		w.Problemf(key, "a code is sent as it is; use a tag without a range")
	}
	return k
}

func (w *wirer) list(key string, names []string, want shape) (tags []int) {
	for _, name := range names {
		k, _ := w.required(key, name, want)
		tags = append(tags, k)
	}
	return tags
}

func (w *wirer) optional(key, name string, want shape) (int, fieldbus.Tag) {
	if name == "" {
		return safety.Unwired, fieldbus.Tag{}
	}
	return w.required(key, name, want)
}

// required returns a tag and its index among the site's inputs or outputs, or Unwired after noting a problem.
func (w *wirer) required(key, name string, want shape) (int, fieldbus.Tag) {
	tags := w.inputs
	if want.output {
		tags = w.site.Outputs
	}
	var fitting []string
	for k, tag := range tags {
		switch {
		case tag.IsBit() != want.bit:
		case tag.Name != name:
			fitting = append(fitting, tag.Name)
		case w.usedBy[name] != "":
			w.Problemf(key, "%s is already used by %s (%s); give each a tag of its own", name, w.usedBy[name], w.Where(w.usedBy[name]))
			return safety.Unwired, fieldbus.Tag{}
		default:
			w.usedBy[name] = key
			return k, tag
		}
	}
	problem := "there is no " + want.String() + " " + name
	if name == "" {
		problem = "missing"
	}
	const mostShown = 20
	if len(fitting) > mostShown {
		fitting = append(fitting[:mostShown], "...")
	}
	w.Problemf(key, "%s; add an %s under [tags], or use one of: %s", problem, want, strings.Join(fitting, ", "))
	return safety.Unwired, fieldbus.Tag{}
}
