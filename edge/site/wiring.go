package site

import (
	"slices"
	"strings"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/tomlfile"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

const defaultFrozenAfter = 10

// Outputs says which of the device's outputs carries what. Any other stays at zero.
type Outputs struct {
	Command []int // by mover
	Run     []int // by mover, or safety.Unwired
	Enable  []int
}

// wirer gives tags their roles, at most one each.
type wirer struct {
	*reader
	usedBy map[string]string // by tag: the key that gave it its role
}

// wire connects the tags to the plant's stores and movers.
func (r *reader) wire() {
	s := &r.site
	c, w := &s.Control, wirer{r, map[string]string{}}
	for _, tag := range s.Device.Inputs {
		c.Tags = append(c.Tags, tag.Name)
		s.Inputs = append(s.Inputs, audit.Input{Tag: tag.Name, Unit: tag.Unit})
	}

	c.Request, _ = w.required("run.request", r.doc.Run.Request, fieldbus.InputBit)
	if !r.Has("run.interlocks") {
		r.Problemf("run.interlocks", "missing; list the input bits that must be on, such as the emergency stop's, or write [] for none")
	}
	for _, name := range r.doc.Run.Interlocks {
		k, _ := w.required("run.interlocks", name, fieldbus.InputBit)
		c.Interlocks = append(c.Interlocks, k)
	}
	for _, name := range r.doc.Run.Enable {
		k, _ := w.required("run.enable", name, fieldbus.OutputBit)
		s.Outputs.Enable = append(s.Outputs.Enable, k)
	}

	var stores, movers []string
	for _, store := range c.Plant.Stores {
		stores = append(stores, store.Name)
		w.store(store)
	}
	for _, mover := range c.Plant.Movers {
		movers = append(movers, mover.Name)
		w.mover(mover.Name)
	}
	w.strays("stores", tomlfile.Names(r.File, "stores", r.doc.Stores), stores)
	w.strays("movers", tomlfile.Names(r.File, "movers", r.doc.Movers), movers)

	// An output that nothing drives is a pump or a valve that will never move.
	for _, tag := range s.Device.Outputs {
		if w.usedBy[tag.Name] == "" && r.Err() == nil {
			r.Problemf("tags."+tag.Name, "nothing drives this output; name it under a mover or in run.enable, or remove it")
		}
	}
}

func (w wirer) strays(table string, names, known []string) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			w.Problemf(table+"."+name, "the plant file has no such entry; use one of: %s", strings.Join(known, ", "))
		}
	}
}

func (w wirer) store(store plant.Store) {
	c, key := &w.site.Control, "stores."+store.Name
	t := w.doc.Stores[store.Name]
	k, tag := w.required(key+".level", t.Level, fieldbus.InputWord)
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
	c.Level, c.FrozenAfter = append(c.Level, k), append(c.FrozenAfter, t.FrozenAfter)
}

func (w wirer) mover(name string) {
	c, outputs, key := &w.site.Control, &w.site.Outputs, "movers."+name
	t := w.doc.Movers[name]
	command, commandTag := w.required(key+".command", t.Command, fieldbus.OutputWord)
	run, _ := w.optional(key+".run", t.Run, fieldbus.OutputBit)
	speed, speedTag := w.optional(key+".speed", t.Speed, fieldbus.InputWord)
	power, _ := w.optional(key+".power", t.Power, fieldbus.InputWord)
	w.measures(speed, audit.Speed, name, "")
	w.measures(power, audit.Power, name, "kW")
	// A range in hertz or percent would run the mover at a fiftieth or a hundredth of what was meant.
	for _, tag := range []fieldbus.Tag{commandTag, speedTag} {
		if tag.Name != "" && (tag.Low < 0 || tag.Low > 0 || tag.High < 1 || tag.High > 2) {
			w.Problemf("tags."+tag.Name+".range", "a speed is a fraction of full speed; write [0, 1], or [0, 1.2] if the signal ends at 120%%")
		}
	}
	outputs.Command, outputs.Run = append(outputs.Command, command), append(outputs.Run, run)
	c.Speed, c.Power = append(c.Speed, speed), append(c.Power, power)
}

// measures records the role of an input, whose unit, if it states one, must be the plant's.
func (w wirer) measures(k int, role audit.Role, of, unit string) {
	if k == safety.Unwired {
		return
	}
	input := &w.site.Inputs[k]
	input.Role, input.Of = role, of
	if unit != "" && input.Unit != "" && !strings.EqualFold(input.Unit, unit) {
		w.Problemf("tags."+input.Tag+".unit", "a %s is in %s, not %q; convert the range and write unit = %q", role, unit, input.Unit, unit)
	}
}

func (w wirer) optional(key, name string, area fieldbus.Area) (int, fieldbus.Tag) {
	if name == "" {
		return safety.Unwired, fieldbus.Tag{}
	}
	return w.required(key, name, area)
}

// required returns a tag and its index among the device's inputs or outputs, or Unwired after noting a problem.
func (w wirer) required(key, name string, area fieldbus.Area) (int, fieldbus.Tag) {
	tags := w.site.Device.Inputs
	if area.IsOutput() {
		tags = w.site.Device.Outputs
	}
	var fitting []string
	for k, tag := range tags {
		switch {
		case tag.Area != area:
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
	problem := "there is no " + string(area) + " tag " + name
	if name == "" {
		problem = "missing"
	}
	w.Problemf(key, "%s; add an %s under [tags], or use one of: %s", problem, area, strings.Join(fitting, ", "))
	return safety.Unwired, fieldbus.Tag{}
}
