package condition

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/maintain/monitor"
)

// bounds are the least certainty of each bin of the calibration.
var bounds = [...]float64{0, 0.6, monitor.Sure, 0.9, 0.99}

const firstSure = 2

// Score is how the predictions of one target came out.
type Score struct {
	Confusion [][]int // by true class, and then by predicted class
	Bins      [len(bounds)]bin
}

type bin struct{ count, right, certainty float64 }

func newScore(classes int) (s Score) {
	for range classes {
		s.Confusion = append(s.Confusion, make([]int, classes))
	}
	return s
}

func (s *Score) add(class int, belief monitor.Belief) {
	s.Confusion[class][belief.Class()]++
	k := len(bounds) - 1
	for belief.Certainty() < bounds[k] {
		k--
	}
	s.Bins[k].count++
	s.Bins[k].certainty += belief.Certainty()
	if belief.Class() == class {
		s.Bins[k].right++
	}
}

// Figures sums up a score. An accuracy is nil if there was no such prediction.
type Figures struct {
	MacroF1        float64  `json:"macro_f1"`
	CertainPercent float64  `json:"certain_percent"`
	WhenCertain    *float64 `json:"accuracy_when_certain"`
	WhenUncertain  *float64 `json:"accuracy_when_uncertain"`
}

// Figures returns the figures of all folds together.
func (s *Score) Figures() (f Figures) {
	for c, row := range s.Confusion {
		both := 0 // times that it was the truth, and times that it was predicted
		for other, count := range row {
			both += count + s.Confusion[other][c]
		}
		f.MacroF1 += 2 * float64(row[c]) / float64(both*len(s.Confusion))
	}
	sum := func(bins []bin) (count float64, accuracy *float64) {
		right := 0.0
		for _, b := range bins {
			count += b.count
			right += b.right
		}
		if count == 0 {
			return 0, nil
		}
		return count, new(right / count)
	}
	var certain, uncertain float64
	certain, f.WhenCertain = sum(s.Bins[firstSure:])
	uncertain, f.WhenUncertain = sum(s.Bins[:firstSure])
	f.CertainPercent = 100 * certain / (certain + uncertain)
	return f
}

// Figures returns those of each target, by its name.
func (e *Evaluation) Figures() map[string]Figures {
	all := map[string]Figures{}
	for t, target := range e.Targets {
		all[target.Name] = e.Scores[t].Figures()
	}
	return all
}

func percent(share *float64) string {
	if share == nil {
		return "none"
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}

// Print writes the figures, and each target's confusion matrix and calibration.
func (e *Evaluation) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(cells ...any) {
		for _, cell := range cells {
			fmt.Fprint(w, audit.Printable(fmt.Sprint(cell)), "\t")
		}
		fmt.Fprintln(w)
	}
	line("TARGET", "MACRO F1", "CERTAIN", "RIGHT IF CERTAIN", "RIGHT IF NOT")
	for t, target := range e.Targets {
		f := e.Scores[t].Figures()
		certain := percent(new(f.CertainPercent / 100))
		line(target.Name, fmt.Sprintf("%.3f", f.MacroF1), certain, percent(f.WhenCertain), percent(f.WhenUncertain))
	}
	fmt.Fprintf(w, "\nWindows in which a sensor was masked: %d\n", e.Masked)
	for t, target := range e.Targets {
		line()
		heading := []any{target.Name + ": TRUE \\ PREDICTED"}
		for _, class := range target.Classes {
			heading = append(heading, class)
		}
		line(heading...)
		for c, row := range e.Scores[t].Confusion {
			cells := []any{target.Classes[c]}
			for _, count := range row {
				cells = append(cells, count)
			}
			line(cells...)
		}
		line()
		line("CERTAINTY FROM", "WINDOWS", "MEAN CERTAINTY", "RIGHT")
		for k, b := range e.Scores[t].Bins {
			if b.count > 0 {
				line(percent(&bounds[k]), b.count, percent(new(b.certainty/b.count)), percent(new(b.right/b.count)))
			}
		}
	}
	if e.Failed != nil {
		fmt.Fprintln(w, "\nWith one sensor failed, the target whose certain predictions are right least often:")
		line("SENSOR", "FAILURE", "TARGET", "CERTAIN", "RIGHT IF CERTAIN")
	}
	for sensor, all := range e.Failed {
		for k, scores := range all {
			t, f := Worst(scores)
			certain := percent(new(f.CertainPercent / 100))
			line(e.Sensors[sensor], Failures[k], e.Targets[t].Name, certain, percent(f.WhenCertain))
		}
	}
	return w.Flush()
}

// Worst returns the target whose certain predictions are right least often.
func Worst(scores []Score) (target int, f Figures) {
	var accuracies []float64
	for _, s := range scores {
		accuracy := s.Figures().WhenCertain
		if accuracy == nil {
			accuracy = new(2.0) // better than any, since it was never certain
		}
		accuracies = append(accuracies, *accuracy)
	}
	target = slices.Index(accuracies, slices.Min(accuracies))
	return target, scores[target].Figures()
}
