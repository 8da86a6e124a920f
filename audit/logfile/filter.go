package logfile

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Filter chooses part of a log. The zero value chooses all of it.
type Filter struct {
	Controllers []string  // NAME stands for NAME~2 and so on as well
	From, To    time.Time // by the controller's clock; To is left out
	Runs        []string
}

// Choose returns the histories that a filter takes, and an error if it names a controller that the log lacks.
func (l *Log) Choose(f Filter) ([]string, error) {
	under := func(history, name string) bool { return history == name || strings.HasPrefix(history, name+"~") }
	all := l.Controllers()
	for _, name := range f.Controllers {
		if !slices.ContainsFunc(all, func(h string) bool { return under(h, name) }) {
			_, err := l.find(name)
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(h string) bool {
		named := slices.ContainsFunc(f.Controllers, func(name string) bool { return under(h, name) })
		return len(f.Controllers) > 0 && !named
	}), nil
}

// Takes reports whether the filter takes something that happened at a time, in a run or, if that is empty, outside any.
func (f Filter) Takes(wall time.Time, run string) bool {
	inTime := (f.From.IsZero() || !wall.Before(f.From)) && (f.To.IsZero() || wall.Before(f.To))
	return inTime && (len(f.Runs) == 0 || slices.Contains(f.Runs, run))
}

// Whole reports whether the filter takes all of each history that it chooses.
func (f Filter) Whole() bool { return f.From.IsZero() && f.To.IsZero() && len(f.Runs) == 0 }

// String describes the filter, and is empty if it chooses everything.
func (f Filter) String() string {
	var parts []string
	add := func(given bool, format string, value string) {
		if given {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	add(len(f.Controllers) > 0, "controller %s", strings.Join(f.Controllers, " or "))
	add(len(f.Runs) > 0, "run %s", strings.Join(f.Runs, " or "))
	add(!f.From.IsZero(), "from %s UTC", f.From.UTC().Format(time.DateTime))
	add(!f.To.IsZero(), "before %s UTC", f.To.UTC().Format(time.DateTime))
	return strings.Join(parts, ", ")
}
