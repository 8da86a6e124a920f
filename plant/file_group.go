package plant

import (
	"slices"

	"github.com/flyball-control/flyball/internal/tomlfile"
)

const (
	day = 24 * 3600.0
	// longestLoneTime bounds the least times of a mover that is in no group. They never give way, not even to a stop.
	longestLoneTime = 900
)

type groupTable struct {
	Movers        []string `toml:"movers"`
	Running       []int    `toml:"running"`
	MinOn         any      `toml:"min_on"`
	MinOff        any      `toml:"min_off"`
	StartsPerHour float64  `toml:"starts_per_hour"`
	RotateAfter   any      `toml:"rotate_after"`
}

// leastTimes reads the times that a mover's table, or its group's, gives. The longer of two counts.
func (r *reader) leastTimes(key string, on, off any, m *Mover) {
	m.MinOn = max(m.MinOn, r.seconds(key+".min_on", on, day, "the seconds for which it must run once it is on"))
	m.MinOff = max(m.MinOff, r.seconds(key+".min_off", off, day, "the seconds for which it must rest once it is off"))
}

func (r *reader) groups() {
	p := &r.plant
	names := tomlfile.Names(r.File, "groups", r.doc.Groups)
	if len(names) > 0 {
		p.Groups = make([]Group, len(names))
	}
	for k, name := range names {
		r.group(name, &p.Groups[k])
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		for key, seconds := range map[string]float64{"min_on": m.MinOn, "min_off": m.MinOff} {
			if m.Group == nil && seconds > longestLoneTime {
				r.Problemf("movers."+m.Name+"."+key,
					"more than %d s would hold up a stop or a limit for too long; put the mover in a table "+
						"[groups.NAME], even alone, where least times give way to both", longestLoneTime)
			}
		}
	}
}

func (r *reader) group(name string, g *Group) {
	t, key := r.doc.Groups[name], "groups."+name
	*g = Group{Name: name, MostRunning: len(t.Movers), RotateAfter: day}
	if len(t.Movers) == 0 {
		r.Problemf(key+".movers", "missing; list its pumps, from: %s", tomlfile.Choices(r.doc.Movers))
		return
	}
	if r.Has(key + ".running") {
		if len(t.Running) != 2 || t.Running[0] < 0 || t.Running[1] < max(t.Running[0], 1) ||
			t.Running[1] > len(t.Movers) {
			r.Problemf(key+".running", "write [least, most] of the pumps that run at a time, within [0, %d]",
				len(t.Movers))
		} else {
			g.LeastRunning, g.MostRunning = t.Running[0], t.Running[1]
		}
	}
	if r.Has(key + ".rotate_after") {
		g.RotateAfter = r.seconds(key+".rotate_after", t.RotateAfter, 1000*day,
			"the seconds of running by which a pump may lead the others, or 0 for no limit")
	}
	r.optional(key+".starts_per_hour", t.StartsPerHour, 0.04, 360, "the most starts of each pump in an hour")

	for _, mover := range t.Movers {
		i := slices.Index(r.movers, mover)
		if i < 0 {
			r.noMover(key+".movers", mover)
			continue
		}
		m := &r.plant.Movers[i]
		r.member(key, g, m)
		m.Group, g.Movers = g, append(g.Movers, i)
		r.leastTimes(key, t.MinOn, t.MinOff, m)
		if t.StartsPerHour > 0 {
			m.MinCycle = 3600 / t.StartsPerHour
		}
	}
}

// member makes sure that a mover can stand in for those that a group has so far.
func (r *reader) member(groupKey string, g *Group, m *Mover) {
	key, first := groupKey+".movers", m
	if len(g.Movers) > 0 {
		first = &r.plant.Movers[g.Movers[0]]
	}
	switch {
	case m.Group != nil:
		r.Problemf(key, "%s is already in the group %s; name each mover once", m.Name, m.Group.Name)
	case m.From != first.From || m.To != first.To || !slices.Equal(m.Split, first.Split):
		r.Problemf(key, "%s and %s do not join the same stores, so one cannot stand in for the other; "+
			"give each a group of its own", first.Name, m.Name)
	case m.Kind == Timed || m.Paced:
		r.Problemf(key, "%s is timed or has a flow setpoint, and a group's pumps hold a level; leave it out", m.Name)
	case m.MinSpeed == 0:
		r.Problemf("movers."+m.Name+".speeds", "missing; a pump in a group is either off or running, "+
			"so give speeds = [least, full] with a least speed above 0")
	}
	r.forbid("movers."+m.Name, []string{"rate", "coupling"},
		"a pump in a group cannot have this; use its ramp, or the friction of its main")
}
