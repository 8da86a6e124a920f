package plant

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/flyball-control/flyball/internal/tomlfile"
)

const largest = 1e9 // no number in a file is larger

type unitsTable struct {
	Level  string `toml:"level"`
	Volume string `toml:"volume"`
	Flow   string `toml:"flow"`
	Head   string `toml:"head"`
	Area   string `toml:"area"`
	Speed  string `toml:"speed"`
}

func (r *reader) units() {
	find := func(key, name string, table unitTable) Gauge {
		g, ok := table.find(name)
		if !ok {
			r.Problemf("units."+key, "%q is not a unit of %s; use one of: %s", name, key, table)
		}
		return g
	}
	t, units := &r.doc.Units, &r.plant.Units
	units.Volume = find("volume", t.Volume, volumeUnits)
	units.Flow = find("flow", t.Flow, flowUnits)
	units.Head = find("head", t.Head, lengthUnits)
	r.area = find("area", t.Area, areaUnits)
	if t.Speed != "" {
		units.Speed = find("speed", t.Speed, speedUnits).Unit
	}

	t.Level = cmp.Or(strings.TrimSpace(t.Level), units.Volume.Unit)
	r.height = units.Head
	if length, ok := lengthUnits.find(t.Level); ok {
		r.height = length
	} else if t.Level != "" {
		find("level", t.Level, slices.Concat(lengthUnits, unitTable{{name: percent}}, volumeUnits))
	}
}

// optional is Between for a key that may be left out.
func (r *reader) optional(key string, value, low, high float64, what string) {
	if r.Has(key) {
		r.Between(key, value, low, high, what)
	}
}

// measure reads a number that is no less than least, and converts it.
func (r *reader) measure(key string, value, least float64, g Gauge, what string) float64 {
	r.Between(key, value, least, largest, what+" in "+g.Unit)
	return g.In(value)
}

// elevation reads a height above the site's datum, which may be below it.
func (r *reader) elevation(key string, value float64, what string) float64 {
	const highest = 1e7
	r.Between(key, value, -highest, highest, what+" in "+r.plant.Units.Head.Unit)
	return r.plant.Units.Head.In(value)
}

// seconds reads a time: a number of seconds, or text such as "2h". One that is left out is 0.
func (r *reader) seconds(key string, value any, most float64, what string) (seconds float64) {
	readable := true
	switch v := value.(type) {
	case nil:
	case int64:
		seconds = float64(v)
	case float64:
		seconds = v
	case string:
		d, err := time.ParseDuration(strings.ReplaceAll(strings.Replace(strings.ToLower(v), "min", "m", 1), " ", ""))
		seconds, readable = d.Seconds(), err == nil
	default:
		readable = false
	}
	if !readable {
		r.Problemf(key, `%v is no time; write a number of seconds, or text such as "90s", "15m" or "2h"`, value)
		return 0
	}
	r.Between(key, seconds, 0, most, what)
	return seconds
}

// band reads [low, high], which must lie within outer. A bad one gives outer, so that one mistake gives one message.
func (r *reader) band(key string, ends []float64, outer Band, outerName string) Band {
	switch {
	case len(ends) != 2:
		r.Problemf(key, "needs two numbers; write [low, high]")
	case ends[0] > ends[1]:
		r.Problemf(key, "reversed; write the low end first: [%v, %v]", ends[1], ends[0])
	case ends[0] == ends[1]:
		r.Problemf(key, "both ends are %v; leave room between them", ends[0])
	case !outer.Contains(ends[0]) || !outer.Contains(ends[1]):
		r.Problemf(key, "[%v, %v] reaches beyond %s; keep it within [%v, %v]",
			ends[0], ends[1], outerName, outer.Low, outer.High)
	default:
		return Band{ends[0], ends[1]}
	}
	return outer
}

// bands reads limits, and an ideal band inside them, which by default is the limits. All are in the file's units.
func (r *reader) bands(key string, hard, soft []float64, outer Band, outerName string) (limits, ideal Band) {
	limits = r.band(key+".limits", hard, outer, outerName)
	if soft == nil {
		return limits, limits
	}
	return limits, r.band(key+".ideal", soft, limits, "the limits")
}

func (r *reader) setpoint(key string, value float64, ideal Band) {
	r.Between(key+".setpoint", value, max(ideal.Low, 1e-6), ideal.High,
		"a setpoint inside the ideal band and the limits")
}

// end reads the name of a store. None is Outside.
func (r *reader) end(key, store string) int {
	i := slices.Index(r.stores, store)
	if i < 0 && store != "" {
		r.Problemf(key, "there is no store %q; use one of: %s", store, tomlfile.Choices(r.doc.Stores))
	}
	return max(i, Outside)
}

func (r *reader) noMover(key, name string) {
	r.Problemf(key, "there is no mover %q; use one of: %s", name, tomlfile.Choices(r.doc.Movers))
}

// forbid notes each of some keys that a table has.
func (r *reader) forbid(table string, keys []string, format string, args ...any) {
	for _, key := range keys {
		if r.Has(table + "." + key) {
			r.Problemf(table+"."+key, format, args...)
		}
	}
}
