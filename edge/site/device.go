package site

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/tomlfile"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

// Period is the time between two scans.
const Period = time.Duration(plant.Period * float64(time.Second))

// device reads the coupler and its tags.
func (r *reader) device() {
	names := tomlfile.Names(r.File, "devices", r.doc.Devices)
	if len(names) != 1 {
		r.Problemf("devices", "the site has %d; this release drives exactly one, such as [devices.io]", len(names))
		return
	}
	t, key, d := r.doc.Devices[names[0]], "devices."+names[0], &r.site.Device
	t.Timeout, t.Watchdog = cmp.Or(t.Timeout, "500ms"), cmp.Or(t.Watchdog, "4s")
	r.doc.Devices[names[0]] = t

	var err error
	if d.Line, err = modbus.ParseURL(t.URL); err != nil {
		r.Problemf(key+".url", "%v", err)
	} else {
		d.Line.Path = r.path(key+".url", d.Line.Path)
	}
	if !strings.EqualFold(t.Profile, "wago") {
		r.Problemf(key+".profile", `%q is not a profile; write profile = "wago"`, t.Profile)
	}
	r.Between(key+".unit", float64(t.Unit), 1, 247, "the coupler's Modbus address")
	d.Unit, d.Echo = uint8(t.Unit), t.Echo
	d.Timeout = r.duration(key+".timeout", t.Timeout, 10*time.Millisecond, Period)
	// Shorter, and one late scan would drop the outputs. Longer, and they would outlast a stalled controller's trip.
	d.Watchdog = r.duration(key+".watchdog", t.Watchdog, 2*Period, safety.StallLimit)

	railKnown := len(t.Rail) > 0
	if !railKnown {
		r.Problemf(key+".rail", `missing; list the modules from the coupler outwards, such as ["750-455", "4DI"]`)
	}
	for _, name := range t.Rail {
		module, err := modbus.ParseModule(name)
		if err != nil {
			r.Problemf(key+".rail", "%v", err)
			railKnown = false
		}
		d.Rail = append(d.Rail, module)
	}
	r.tags(names[0], railKnown)

	if r.Err() != nil {
		return
	}
	if err := d.Validate(); err != nil {
		r.Problemf(key, "%v", err)
	} else if wire := d.Plan().WireTime; wire > Period/2 {
		r.Problemf(key+".url", "a scan needs %v on this line, more than half of its period; raise the baud rate", wire.Round(time.Millisecond))
	}
}

func (r *reader) duration(key, text string, least, most time.Duration) time.Duration {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || d < least || d > most {
		r.Problemf(key, `%q will not do; give a time with its unit, from "%v" to "%v"`, text, least, most)
	}
	return d
}

func (r *reader) tags(device string, railKnown bool) {
	type place struct {
		area    fieldbus.Area
		address int
	}
	d, taken := &r.site.Device, map[place]string{}
	for _, name := range tomlfile.Names(r.File, "tags", r.doc.Tags) {
		t, key := r.doc.Tags[name], "tags."+name
		tag := fieldbus.Tag{Name: name, Area: fieldbus.Area(strings.ToLower(t.Area)), Address: uint16(t.Address), Unit: t.Unit}
		if t.Device != device {
			r.Problemf(key+".device", "there is no device %q; write device = %q", t.Device, device)
		}
		switch tag.Area {
		case fieldbus.InputWord, fieldbus.OutputWord:
			tag.Low, tag.High = r.span(key+".range", t.Range)
		case fieldbus.InputBit, fieldbus.OutputBit:
			if t.Range != nil {
				r.Problemf(key+".range", "a bit has no range; remove it, or make the area a word")
			}
		default:
			r.Problemf(key+".area", "%q is not an area; use one of: %s, %s, %s, %s", t.Area, fieldbus.InputWord, fieldbus.InputBit, fieldbus.OutputWord, fieldbus.OutputBit)
			continue
		}

		here := place{tag.Area, t.Address}
		switch other, overlaps := taken[here]; {
		case !r.Has(key+".address") || t.Address != int(tag.Address):
			r.Problemf(key+".address", "missing or out of range; give the address on the wire, counted from 0")
		case overlaps:
			r.Problemf(key+".address", "overlaps %s (%s), which is also %s %d; give each tag an address of its own", other, r.Where("tags."+other), tag.Area, t.Address)
		default:
			taken[here] = name
			if err := d.Rail.Check(tag); railKnown && err != nil {
				r.Problemf(key+".address", "%v", err)
			}
		}
		if tag.Area.IsOutput() {
			d.Outputs = append(d.Outputs, tag)
		} else {
			d.Inputs = append(d.Inputs, tag)
		}
	}
}

// span reads a word's range. A bad one gives NaN, which no later check of the range objects to again.
func (r *reader) span(key string, ends []float64) (low, high float64) {
	switch {
	case len(ends) == 2 && ends[0] > ends[1]:
		r.Problemf(key, "reversed; write the low end first: [%v, %v]", ends[1], ends[0])
	case len(ends) != 2 || !(plant.Band{Low: 1e-6, High: 1e9}).Contains(ends[1]-ends[0]):
		r.Problemf(key, "needs two different numbers; write [low, high], the values at the two ends of the signal")
	default:
		return ends[0], ends[1]
	}
	return math.NaN(), math.NaN()
}
