package identify

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/internal/table"
	"github.com/flyball-control/flyball/plant"
)

// Source says where a trend is in a CSV file.
type Source struct {
	Path string
	// Columns has, by a signal's usual name, another that its column may have, which is tried first.
	// The usual names are time, STORE_level, and MOVER_command, MOVER_speed and MOVER_power.
	Columns  map[string]string
	From, To float64 // seconds from the earliest row; To may be 0 for the end
}

// signal is one column's readings.
type signal struct {
	name     string
	column   int
	gauge    plant.Gauge
	within   plant.Band
	readings []reading
}

type reading struct{ seconds, value float64 }

// gaugeOf returns the gauge of a column that states a unit, or none.
type gaugeOf func(unit string) (plant.Gauge, error)

// speedGauge takes a fraction, a percentage, or the plant file's unit.
func speedGauge(p *plant.Plant, mover int) gaugeOf {
	return func(unit string) (plant.Gauge, error) {
		switch strings.ToLower(unit) {
		case "", "-", "1", "pu":
			return plant.Gauge{}, nil
		case "%":
			return plant.Gauge{Unit: unit, Size: 0.01}, nil
		}
		if p.Units.Speed == "" {
			return plant.Gauge{}, unknownUnit(unit, "a fraction of full speed, or %")
		}
		return p.SpeedGauge(mover, unit)
	}
}

func powerGauge(unit string) (plant.Gauge, error) {
	switch strings.ToLower(unit) {
	case "", "kw":
		return plant.Gauge{}, nil
	case "w":
		return plant.Gauge{Unit: unit, Size: 0.001}, nil
	}
	return plant.Gauge{}, unknownUnit(unit, "kW")
}

func unknownUnit(unit, ours string) error {
	return fmt.Errorf("the unit %q is not known for this signal; convert it to %s", unit, ours)
}

type reader struct {
	*table.Table
	Source
	signals []*signal
}

// names lists what a signal's column may be called. An export of the journal adds _value.
func (r *reader) names(usual string, others ...string) (names []string) {
	for _, name := range append([]string{r.Columns[usual], usual}, others...) {
		if name != "" {
			names = append(names, name, name+"_value")
		}
	}
	return names
}

// find returns the signal in a column, or nil if there is none and it is not needed.
func (r *reader) find(names []string, needed bool, gauge gaugeOf, within plant.Band) (*signal, error) {
	if !needed && !r.Has(names...) {
		return nil, nil
	}
	column, err := r.Column(names...)
	if err != nil {
		return nil, err
	}
	s := &signal{column: column, within: within}
	s.name = names[slices.IndexFunc(names, func(name string) bool { return r.Has(name) })]
	if s.gauge, err = gauge(r.Unit(column)); err != nil {
		return nil, r.Errorf(column, "%v", err)
	}
	r.signals = append(r.signals, s)
	return s, nil
}

// Read reads a trend of a plant. It takes a mover's commands if the file has them, and otherwise its speeds.
// Rows may come in any order and at any intervals, and cells may be empty.
func Read(p *plant.Plant, source Source) (_ *Trend, err error) {
	r := &reader{Source: source}
	timeNames := []string{
		cmp.Or(source.Columns["time"], "time"),
		"timestamp", "datetime", "date/time", "seconds", "t", "unix_time", "date",
	}
	if r.Table, err = table.Open(source.Path, timeNames...); err != nil {
		return nil, err
	}
	defer r.Close()
	clock, err := r.Column(timeNames...)
	t, n := NewTrend(p), len(p.Movers)
	levels, speeds, powers := make([]*signal, len(p.Stores)), make([]*signal, n), make([]*signal, n)
	for s := 0; s < len(levels) && err == nil; s++ {
		store := &p.Stores[s]
		names := r.names(store.Name+"_level", store.Name, store.Name+"_volume")
		if len(levels) == 1 {
			names = append(names, r.names("level", "volume")...)
		}
		within := plant.Band{Low: -store.Capacity, High: 2 * store.Capacity}
		levels[s], err = r.find(names, true, store.LevelGauge, within)
	}
	for i := 0; i < n && err == nil; i++ {
		name := p.Movers[i].Name
		commands := r.names(name+"_command", name+"_output", name+"_cmd")
		t.Measured[i] = !r.Has(commands...)
		names := slices.Concat(commands, r.names(name+"_speed"))
		speeds[i], err = r.find(names, true, speedGauge(p, i), plant.Band{Low: -0.1, High: 1.25})
		if err == nil && p.Movers[i].Draw == (plant.Draw{}) {
			powers[i], err = r.find(r.names(name+"_power"), false, powerGauge, plant.Band{Low: -1e3, High: 1e6})
		}
	}
	if err == nil {
		err = r.readRows(clock)
	}
	if err != nil {
		return nil, err
	}
	return t, r.resample(t, levels, speeds, powers)
}

func (r *reader) readRows(clock int) error {
	for r.Next() {
		seconds, err := r.Seconds(clock)
		if err != nil {
			return err
		}
		for _, s := range r.signals {
			value, err := r.Number(s.column)
			switch {
			case errors.Is(err, table.ErrMissing):
			case err != nil:
				return err
			case !s.within.Contains(s.gauge.In(value)):
				return r.Errorf(s.column, "%v cannot be in the plant's units; state the column's own after its name, "+
					"as in [%%], [m3], [Hz] or [W]", value)
			default:
				s.readings = append(s.readings, reading{seconds, s.gauge.In(value)})
			}
		}
	}
	return r.Err()
}

// resample puts the readings on whole periods, over the time for which every level and speed is known.
func (r *reader) resample(t *Trend, levels, speeds, powers []*signal) error {
	earliest, span := math.Inf(1), plant.Band{Low: math.Inf(-1), High: math.Inf(1)}
	for _, s := range r.signals {
		slices.SortStableFunc(s.readings, func(a, b reading) int { return cmp.Compare(a.seconds, b.seconds) })
		if len(s.readings) == 0 && !slices.Contains(powers, s) {
			return fmt.Errorf("%s: the column %q has no values; export the trend again", r.Path, s.name)
		}
	}
	for k, s := range slices.Concat(levels, speeds) {
		earliest, span.Low = min(earliest, s.readings[0].seconds), max(span.Low, s.readings[0].seconds)
		if k < len(levels) {
			span.High = min(span.High, s.readings[len(s.readings)-1].seconds)
		}
	}
	span.Low = max(span.Low, earliest+r.From)
	if r.To > 0 {
		span.High = min(span.High, earliest+r.To)
	}
	if span.Width() < 60 || span.Width() > Longest {
		return fmt.Errorf("%s has %.0f s of trend to fit; "+
			"give from a minute to %d hours, choosing a part with --from and --to; "+
			"if its times are a spreadsheet's day numbers, call the column \"time [d]\"",
			r.Path, max(span.Width(), 0), Longest/3600)
	}

	periods := 1 + int(span.Width()/plant.Period+0.5)
	for s, level := range levels {
		t.Levels[s] = level.sampled(span.Low, periods)
		for k, last := 0, 0; k < periods; k++ {
			if !math.IsNaN(t.Levels[s][k]) {
				last = k
			} else if float64(k-last)*plant.Period > longestGap {
				return fmt.Errorf("%s has no level for over %d s from %.0f s on; "+
					"choose the part before or after with --from and --to",
					r.Path, longestGap, span.Low-earliest+float64(last)*plant.Period)
			}
		}
	}
	for i, speed := range speeds {
		t.Speeds[i] = speed.continued(span.Low, periods, t.Measured[i])
		t.Powers[i] = powers[i].sampled(span.Low, periods)
	}
	return nil
}

// sampled gives each period the reading that is nearest to its start, if there is one within half a period.
// The signal may be nil.
func (s *signal) sampled(from float64, periods int) []float64 {
	values, off := slices.Repeat([]float64{math.NaN()}, periods), slices.Repeat([]float64{1}, periods)
	for n := 0; s != nil && n < len(s.readings); n++ {
		at := (s.readings[n].seconds - from) / plant.Period
		k := int(math.Round(at))
		if k >= 0 && k < periods && math.Abs(at-float64(k)) <= off[k] {
			values[k], off[k] = s.readings[n].value, math.Abs(at-float64(k))
		}
	}
	return values
}

// continued gives every period a value. A command stands until the next. A speed goes in a straight
// line to the next, unless that is so far off that the file must hold only the changes.
func (s *signal) continued(from float64, periods int, measured bool) []float64 {
	const longestLine = 10 // seconds
	values, n := make([]float64, periods), 0
	for k := range values {
		now := from + float64(k)*plant.Period
		for n+1 < len(s.readings) && s.readings[n+1].seconds <= now+plant.Period/2 {
			n++
		}
		last, next := s.readings[n], s.readings[min(n+1, len(s.readings)-1)]
		gap := next.seconds - last.seconds
		if measured && gap > 0 && gap <= longestLine {
			last.value += (next.value - last.value) * max(now-last.seconds, 0) / gap
		}
		values[k] = max(last.value, 0)
	}
	return values
}
