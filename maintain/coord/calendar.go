package coord

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Calendar says when a worker can work, in local time. The zero value says always.
type Calendar struct {
	shifts []shift
	away   [][2]string // first and last dates
}

type shift struct {
	days     [7]bool
	from, to int // minutes after midnight; it ends on the next day unless to is later
}

// horizon is how many days ahead a worker takes work.
const horizon = 28

// ParseCalendar reads shifts such as "mon-fri 06:00-14:00", and absences such as "2027-08-01..2027-08-14".
func ParseCalendar(shifts, away []string) (c Calendar, _ error) {
	for _, text := range shifts {
		s, ok := parseShift(text)
		if !ok {
			return c, fmt.Errorf(`%q is not a shift; write it like "mon-fri 06:00-14:00" or "sat,sun 22:00-06:00"`,
				text)
		}
		c.shifts = append(c.shifts, s)
	}
	for _, text := range away {
		first, last, span := strings.Cut(text, "..")
		if !span {
			last = first
		}
		_, errFirst := time.Parse(time.DateOnly, first)
		_, errLast := time.Parse(time.DateOnly, last)
		if errFirst != nil || errLast != nil || last < first {
			return c, fmt.Errorf("%q is not an absence; write it like 2027-08-01 or 2027-08-01..2027-08-14", text)
		}
		c.away = append(c.away, [2]string{first, last})
	}
	return c, nil
}

func parseShift(text string) (s shift, ok bool) {
	days, hours, _ := strings.Cut(strings.ToLower(strings.Join(strings.Fields(text), " ")), " ")
	day := func(name string) int {
		for d := range time.Weekday(7) {
			if len(name) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), name) {
				return int(d)
			}
		}
		return -1
	}
	for span := range strings.SplitSeq(days, ",") {
		ends := strings.SplitN(span, "-", 2)
		first, last := day(ends[0]), day(ends[len(ends)-1])
		if first < 0 || last < 0 {
			return s, false
		}
		s.days[last] = true
		for d := first; d != last; d = (d + 1) % 7 {
			s.days[d] = true
		}
	}
	from, to, _ := strings.Cut(strings.ReplaceAll(hours, "24:00", "00:00"), "-")
	start, errFrom := time.Parse("15:04", from)
	end, errTo := time.Parse("15:04", to)
	s.from = 60*start.Hour() + start.Minute()
	s.to = 60*end.Hour() + end.Minute()
	if s.to <= s.from {
		s.to += 24 * 60
	}
	return s, errFrom == nil && errTo == nil
}

// Wait returns the time until the worker can next work, and false if that is beyond the horizon.
func (c Calendar) Wait(now time.Time) (time.Duration, bool) {
	shifts := c.shifts
	if shifts == nil {
		shifts = []shift{{[7]bool{true, true, true, true, true, true, true}, 0, 24 * 60}}
	}
	var waits []time.Duration
	for day := -1; day <= horizon; day++ {
		at := func(minute int) time.Time {
			return time.Date(now.Year(), now.Month(), now.Day()+day, 0, minute, 0, 0, now.Location())
		}
		date := at(12 * 60).Format(time.DateOnly)
		if slices.ContainsFunc(c.away, func(a [2]string) bool { return a[0] <= date && date <= a[1] }) {
			continue
		}
		for _, s := range shifts {
			if s.days[at(12*60).Weekday()] && at(s.to).After(now) {
				waits = append(waits, max(0, at(s.from).Sub(now)))
			}
		}
	}
	if waits == nil {
		return 0, false
	}
	return slices.Min(waits), true
}
