package watch

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/maintain/monitor"
)

const (
	// Stride is the scans from one prediction to the next.
	Stride = 10
	// confirmations is the predictions in a row that make a finding stand, or a sensor count as failed or mended.
	confirmations = 3
	// A predictor is suspended on a target once so many of its last 32 predictions of it were uncertain, and heard again when none was.
	mostUncertain = 24
)

// Watcher turns scans into findings. It has no I/O and no clock, and is for one goroutine.
type Watcher struct {
	// Note is given what is worth a record.
	Note func(audit.Event)

	signals    *Signals
	scans      int
	predictors []*predictor
	findings   map[string]*finding
	unusable   map[string]string // by file: why
}

type predictor struct {
	*monitor.Predictor
	name, hash string
	sensors    []string
	masked     []bool   // by sensor, once confirmed
	contrary   []int    // by sensor: predictions in a row that said otherwise
	uncertain  []uint32 // by target: a bit for each of the latest predictions
	suspended  []bool   // by target
}

type finding struct {
	Finding
	streak int // of certain predictions of Class
}

// NewWatcher returns a watcher with no predictors.
func NewWatcher(note func(audit.Event)) *Watcher {
	return &Watcher{Note: note, findings: map[string]*finding{}, unusable: map[string]string{}}
}

func (w *Watcher) notef(subject, format string, args ...any) {
	w.Note(audit.Event{Kind: audit.MonitorEvent, Subject: subject, Text: fmt.Sprintf(format, args...)})
}

// Use adds a predictor, replaces the one of that name or, with no model, removes it. A finding goes with the last predictor of its target.
func (w *Watcher) Use(name, hash string, m *monitor.Model) {
	w.predictors = slices.DeleteFunc(w.predictors, func(p *predictor) bool { return p.name == name })
	if delete(w.unusable, name); m == nil {
		w.notef(name, "the monitor %s is removed", name)
	} else {
		p := &predictor{
			Predictor: m.NewPredictor(), name: name, hash: hash, masked: make([]bool, len(m.Sensors)), contrary: make([]int, len(m.Sensors)),
			uncertain: make([]uint32, len(m.Targets)), suspended: make([]bool, len(m.Targets)),
		}
		for _, sensor := range m.Sensors {
			p.sensors = append(p.sensors, sensor.Name)
		}
		w.predictors = append(w.predictors, p)
		w.notef(name, "the monitor %s is in use, with the SHA-256 %s; it was trained on %s", name, hash, m.Source)
	}
	before := w.findings
	w.findings = map[string]*finding{}
	for _, p := range w.predictors {
		for _, t := range p.Targets {
			w.findings[t.Name] = cmp.Or(before[t.Name], &finding{Finding: Finding{Target: t.Name}})
		}
	}
}

// Refuse notes a file that cannot be used. Any predictor of that name goes on.
func (w *Watcher) Refuse(name string, why error) {
	w.unusable[name] = fmt.Sprintf("the monitor %s cannot be used: %v", name, why)
	w.notef(name, "%s", w.unusable[name])
}

// Begin takes the signals of a new run, or nil between runs. It forgets the latest predictions, and keeps the findings that stand.
func (w *Watcher) Begin(signals *Signals) {
	w.signals, w.scans = signals, 0
	for _, f := range w.findings {
		f.Class, f.Certainty, f.Certain, f.Doubts, f.streak = "", 0, false, nil, 0
	}
}

// Add takes each scan of the run, and reports whether it made predictions.
func (w *Watcher) Add(scan *audit.Scan, now time.Time) bool {
	if w.signals.Add(scan); w.scans > 0 {
		w.scans--
		return false
	}
	w.scans = Stride - 1
	votes := map[string]*vote{}
	for _, p := range w.predictors {
		if windows := w.signals.Windows(p.sensors, p.Window); windows != nil {
			w.hear(p, windows, votes)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(w.findings)) {
		w.conclude(w.findings[target], cmp.Or(votes[target], new(vote)), now)
	}
	return true
}

// vote is the predictions of one target, each weighted by the inverse of its doubt. So a sure
// predictor outweighs an unsure one, and two sure ones that disagree leave the finding uncertain.
type vote struct {
	weight          float64
	classes, doubts map[string]float64
	healthy         map[string]bool
}

func (w *Watcher) hear(p *predictor, windows [][]float32, votes map[string]*vote) {
	prediction := p.Predict(windows)
	for k, name := range p.sensors {
		if p.contrary[k]++; p.masked[k] == slices.Contains(prediction.Masked, k) {
			p.contrary[k] = 0
		} else if p.contrary[k] == confirmations {
			p.masked[k], p.contrary[k] = !p.masked[k], 0
			w.notef(p.name, "the monitor %s %s %s", p.name, map[bool]string{true: "has masked", false: "again uses"}[p.masked[k]], w.describe(name))
		}
	}
	doubts := p.Doubts(prediction)
	for t, belief := range prediction.Beliefs {
		target := p.Targets[t]
		if len(prediction.Masked) == 0 { // a failed sensor explains doubt, and retraining would not mend it
			w.track(p, t, belief.Certain())
		}
		if p.suspended[t] {
			continue
		}
		v := cmp.Or(votes[target.Name], &vote{0, map[string]float64{}, map[string]float64{}, map[string]bool{}})
		weight := 1 / (1.05 - belief.Certainty())
		votes[target.Name], v.weight, v.healthy[target.Classes[0]] = v, v.weight+weight, true
		for c, class := range target.Classes {
			v.classes[class] += weight * belief[c]
		}
		for k, name := range p.sensors {
			v.doubts[name] += weight * doubts[t][k]
		}
	}
}

func (w *Watcher) track(p *predictor, t int, certain bool) {
	if p.uncertain[t] <<= 1; !certain {
		p.uncertain[t]++
	}
	switch n := bits.OnesCount32(p.uncertain[t]); {
	case n >= mostUncertain && !p.suspended[t]:
		p.suspended[t] = true
		w.notef(p.name, "%s", p.suspension(t))
	case n == 0 && p.suspended[t]:
		p.suspended[t] = false
		w.notef(p.name, "the monitor %s is sure of %s again, and is heard", p.name, p.Targets[t].Name)
	}
}

func (p *predictor) suspension(t int) string {
	return fmt.Sprintf("the monitor %s stays unsure of %s, and is suspended; retrain it with flyball monitor train", p.name, p.Targets[t].Name)
}

// describe names a signal by the tag that a person would go and look at.
func (w *Watcher) describe(signal string) string {
	if w.signals == nil {
		return signal
	}
	switch k := w.signals.Source(signal); {
	case k == Unwired:
		return signal + ", which this site does not have"
	case w.signals.config.Tags[k] != signal:
		return w.signals.config.Tags[k] + " (" + signal + ")"
	}
	return signal
}

func (w *Watcher) conclude(f *finding, v *vote, now time.Time) {
	was := f.Class
	f.Class, f.Certainty, f.Doubts = "", 0, v.doubts
	for _, class := range slices.Sorted(maps.Keys(v.classes)) {
		if certainty := v.classes[class] / v.weight; certainty > f.Certainty {
			f.Class, f.Certainty = class, certainty
		}
	}
	for name := range f.Doubts {
		f.Doubts[name] /= v.weight
	}
	if f.Certain = f.Certainty >= monitor.Sure; f.Class != was || !f.Certain {
		f.streak = 0
	}
	if f.Certain {
		f.streak++
	}
	if f.streak >= confirmations && f.Class != f.Standing {
		w.Note(audit.Event{
			Kind: audit.FindingEvent, Subject: f.Target, Old: f.Standing, New: f.Class,
			Text: fmt.Sprintf("%s is %s, with a certainty of %.0f%%", f.Target, f.Class, 100*f.Certainty),
		})
		f.Standing, f.Faulty, f.Since = f.Class, !v.healthy[f.Class], float64(now.UnixMilli())/1e3
	}
}

// Report returns what is known now.
func (w *Watcher) Report() *Report {
	r := &Report{Predictors: []Predictor{}, Findings: []Finding{}, Problems: append([]string{}, slices.Sorted(maps.Values(w.unusable))...)}
	for _, p := range w.predictors {
		shown := Predictor{Name: p.name, Hash: p.hash, Source: p.Source, Sensors: p.sensors, Masked: []string{}, Suspended: []string{}}
		for k, name := range p.sensors {
			if p.masked[k] {
				shown.Masked = append(shown.Masked, name)
				r.Problems = append(r.Problems, fmt.Sprintf("the monitor %s does without %s, whose signal is missing or unlike any that it knows", p.name, w.describe(name)))
			}
		}
		for t, target := range p.Targets {
			if shown.Targets = append(shown.Targets, target.Name); p.suspended[t] {
				shown.Suspended, r.Problems = append(shown.Suspended, target.Name), append(r.Problems, p.suspension(t))
			}
		}
		r.Predictors = append(r.Predictors, shown)
	}
	for _, target := range slices.Sorted(maps.Keys(w.findings)) {
		r.Findings = append(r.Findings, w.findings[target].Finding)
	}
	slices.SortFunc(r.Predictors, func(a, b Predictor) int { return strings.Compare(a.Name, b.Name) })
	return r
}
