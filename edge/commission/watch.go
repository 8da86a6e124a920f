package commission

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/internal/pause"
)

const (
	quickPoll = 200 * time.Millisecond
	// connectTime is how long a first connection may take.
	connectTime = 3 * time.Second
)

// Watcher reads a site's inputs and remembers when each was last good.
type Watcher struct {
	bank    *bank.Bank
	configs []bank.Config
	tags    []fieldbus.Tag
	shown   []int

	samples  []fieldbus.Sample
	lastGood []fieldbus.Sample
	goodAt   []time.Time
	errs     []error // by device
}

// NewWatcher returns a watcher of the named inputs, or of all.
// It writes nothing, and reads only the devices that have them.
func NewWatcher(s *site.Site, names []string) (*Watcher, error) {
	var configs []bank.Config
	for _, d := range s.Devices {
		if anyChosen(d.Inputs, names) {
			if err := d.CheckFiles(); err != nil {
				return nil, err
			}
			configs = append(configs, d.ReadOnly())
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(configs, func(c bank.Config) bool { return indexOf(c.Inputs, name) >= 0 }) {
			return nil, fmt.Errorf("the site has no input %q; leave the names out to see them all", name)
		}
	}
	if len(configs) == 0 {
		return nil, errors.New("the site has no inputs; flyball io scan prints tags ready to paste")
	}
	return newWatcher(configs, names)
}

// anyChosen reports whether any of the tags is among the names. No names choose every tag.
func anyChosen(tags []fieldbus.Tag, names []string) bool {
	chosen := func(t fieldbus.Tag) bool { return len(names) == 0 || slices.Contains(names, t.Name) }
	return slices.ContainsFunc(tags, chosen)
}

func indexOf(tags []fieldbus.Tag, name string) int {
	return slices.IndexFunc(tags, func(t fieldbus.Tag) bool { return t.Name == name })
}

func newWatcher(configs []bank.Config, names []string) (*Watcher, error) {
	b, err := bank.Open(configs)
	if err != nil {
		return nil, err
	}
	w := &Watcher{bank: b, configs: configs}
	for _, c := range configs {
		w.tags = append(w.tags, c.Inputs...)
	}
	for k, tag := range w.tags {
		if len(names) == 0 || slices.Contains(names, tag.Name) {
			w.shown = append(w.shown, k)
		}
	}
	n := len(w.tags)
	w.samples = make([]fieldbus.Sample, n)
	w.lastGood = make([]fieldbus.Sample, n)
	w.goodAt = make([]time.Time, n)
	return w, nil
}

// Close frees the buses.
func (w *Watcher) Close() error { return w.bank.Close() }

// Poll reads every input once.
func (w *Watcher) Poll() {
	w.bank.Retry()
	w.errs = w.bank.Read(w.samples)
	for k, sample := range w.samples {
		if sample.Quality == fieldbus.Good {
			w.lastGood[k] = sample
			w.goodAt[k] = time.Now()
		}
	}
}

// Settle is Poll, repeated for as long as a first connection or a first heartbeat may yet come.
func (w *Watcher) Settle(ctx context.Context) {
	patience := connectTime
	for _, c := range w.configs {
		patience = max(patience, connectTime+c.Heartbeat.Timeout)
	}
	for began := time.Now(); ; {
		w.Poll()
		stale := slices.ContainsFunc(w.samples, func(s fieldbus.Sample) bool { return s.Quality == fieldbus.Stale })
		waiting := stale && time.Since(began) < patience
		for d, c := range w.configs {
			waiting = waiting || c.OPCUA != nil && w.bank.Mute(d) && time.Since(began) < connectTime
		}
		if !waiting || !pause.For(ctx, quickPoll) {
			return
		}
	}
}

// Err says what went wrong with the devices in the latest poll.
func (w *Watcher) Err() error { return w.named(w.errs) }

func (w *Watcher) named(errs []error) error {
	var named []error
	for d, err := range errs {
		if err != nil {
			named = append(named, fmt.Errorf("%s: %w", w.configs[d].Name, err))
		}
	}
	return errors.Join(named...)
}

// Bad counts the shown inputs that were not good in the latest poll.
func (w *Watcher) Bad() (count int) {
	for _, k := range w.shown {
		if w.samples[k].Quality != fieldbus.Good {
			count++
		}
	}
	return count
}

// Display is a poll as people see it.
type Display struct {
	Table string // an input that is not good shows its last good value in brackets, and that value's age
	Err   error
}

// Display describes the latest poll.
func (w *Watcher) Display() Display {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TAG\tRAW\tVALUE\tUNIT\tQUALITY\tAGE")
	for _, k := range w.shown {
		tag := w.tags[k]
		sample := w.samples[k]
		raw, value, age := "-", "-", "-"
		if sample.Quality != fieldbus.Unread {
			raw = fmt.Sprintf("0x%04X", sample.Raw)
		}
		if !w.goodAt[k].IsZero() {
			value = format(tag, w.lastGood[k].Value)
			age = fmt.Sprintf("%.1f s", time.Since(w.goodAt[k]).Seconds())
			if sample.Quality != fieldbus.Good {
				value = "(" + value + ")"
			}
		}
		unit := strings.Join(strings.Fields(tag.Unit), " ")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", tag.Name, raw, value, unit, sample.Quality, age)
	}
	_ = table.Flush() // a Builder takes everything
	return Display{text.String(), w.Err()}
}

func format(tag fieldbus.Tag, value float64) string {
	switch {
	case tag.IsBit() && value != 0:
		return "on"
	case tag.IsBit():
		return "off"
	case value != math.Trunc(value) && float64(float32(value)) == value: // as short as the device's own tools show it
		return strconv.FormatFloat(value, 'g', -1, 32)
	}
	return strconv.FormatFloat(value, 'g', 15, 64)
}
