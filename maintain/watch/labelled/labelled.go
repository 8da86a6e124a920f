package labelled

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/table"
	"github.com/flyball-control/flyball/maintain/condition"
	"github.com/flyball-control/flyball/maintain/watch"
	"github.com/flyball-control/flyball/safety"
)

type stretch struct {
	from, to time.Time
	labels   []string
}

// readLabels reads a table with the columns from and to, and one for each target.
func readLabels(path string) (targets []string, stretches []stretch, err error) {
	rows, err := table.Open(path, "from")
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	from, errFrom := rows.Column("from")
	to, errTo := rows.Column("to")
	if err := errors.Join(errFrom, errTo); err != nil {
		return nil, nil, err
	}
	var columns []int
	for column, title := range rows.Titles() {
		if column != from && column != to && title != "" {
			targets, columns = append(targets, title), append(columns, column)
		}
	}
	for rows.Next() {
		var s stretch
		var wholeDay bool
		if s.from, _, err = table.Moment(rows.Text(from)); err != nil {
			return nil, nil, rows.Errorf(from, "%v", err)
		}
		if s.to, wholeDay, err = table.Moment(rows.Text(to)); err != nil {
			return nil, nil, rows.Errorf(to, "%v", err)
		} else if wholeDay {
			s.to = s.to.AddDate(0, 0, 1)
		}
		if !s.to.After(s.from) || slices.ContainsFunc(stretches, func(o stretch) bool { return s.from.Before(o.to) && o.from.Before(s.to) }) {
			return nil, nil, rows.Errorf(to, "this stretch is empty, or overlaps an earlier one; give each moment one row")
		}
		for _, column := range columns {
			if s.labels = append(s.labels, table.Label(rows.Text(column))); rows.Text(column) == "" {
				return nil, nil, rows.Errorf(column, "give a label, such as healthy")
			}
		}
		stretches = append(stretches, s)
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return a.from.Compare(b.from) })
	return targets, stretches, rows.Err()
}

// Read returns each window that lies within one stretch and one run's running. With no sensors
// named, it takes the derived signals or, for a plant that has none, every input that has a unit.
func Read(records iter.Seq2[*audit.Record, error], labelsPath string, sensors []string, window int) (*condition.Data, error) {
	targets, stretches, err := readLabels(labelsPath)
	if err != nil {
		return nil, err
	}
	d := &condition.Data{Source: "a log, labelled by " + filepath.Base(labelsPath), Window: window, Sensors: sensors, Targets: targets}
	var signals *watch.Signals
	var times []time.Time // of the run's latest scans
	for r, err := range records {
		switch {
		case err != nil:
			return nil, err
		case r.Snapshot != nil && r.Snapshot.Run != "":
			if signals, err = begin(r.Snapshot, d); err != nil {
				return nil, fmt.Errorf("the run at record %d: %w", r.Seq, err)
			}
			if times = nil; r.Simulated && !strings.HasPrefix(d.Source, "simulated") {
				d.Source = "simulated runs in " + d.Source
			}
		case r.Snapshot != nil || r.Event != nil && r.Event.Kind == audit.GapEvent:
			signals = nil
		case r.Scan != nil && signals != nil:
			signals.Add(r.Scan)
			times = append(times, r.Wall)
			windows := signals.Windows(d.Sensors, window)
			if windows == nil || len(times)%(3*watch.Stride) != 0 {
				continue
			}
			k, _ := slices.BinarySearchFunc(stretches, r.Wall, func(s stretch, t time.Time) int { return cmp.Or(s.to.Compare(t), -1) })
			if k < len(stretches) && !times[max(0, len(times)-window)].Before(stretches[k].from) {
				d.Rows = append(d.Rows, condition.Row{Windows: windows, Labels: stretches[k].labels, Group: k})
			}
			if times = times[max(0, len(times)-window/(3*watch.Stride)*3*watch.Stride-3*watch.Stride):]; len(d.Rows) > condition.MaxRows {
				return nil, fmt.Errorf("the stretches hold over %d windows; label fewer", condition.MaxRows)
			}
		}
	}
	if len(d.Rows) == 0 {
		return nil, fmt.Errorf("no stretch in %s holds %d s of a running plant; its times are UTC unless they have an offset", labelsPath, window)
	}
	return d, nil
}

func begin(snapshot *audit.Snapshot, d *condition.Data) (*watch.Signals, error) {
	s, err := site.Recorded(snapshot)
	if err != nil {
		return nil, err
	}
	p, err := s.Plant.Circuit(snapshot.Circuit)
	if err != nil {
		return nil, err
	}
	if len(d.Sensors) == 0 {
		d.Sensors = watch.Derived(&s.Control)
	}
	for k, none := 0, len(d.Sensors) == 0; none && k < len(s.Inputs); k++ {
		if s.Inputs[k].Unit != "" {
			d.Sensors = append(d.Sensors, s.Inputs[k].Tag)
		}
	}
	signals := watch.NewSignals(&s.Control, p)
	if k := slices.IndexFunc(d.Sensors, func(name string) bool { return signals.Source(name) == safety.Unwired }); k >= 0 {
		return nil, fmt.Errorf("there is no signal %q; choose among %s", d.Sensors[k], strings.Join(append(watch.Derived(&s.Control), s.Control.Tags...), ", "))
	}
	return signals, nil
}
