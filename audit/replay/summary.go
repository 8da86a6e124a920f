package replay

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"time"

	"github.com/flyball-control/flyball/audit/logfile"
)

// Name says which stretch it is.
func (s *Stretch) Name() string {
	if s.Snapshot != nil && s.Snapshot.Run != "" {
		return "run " + s.Snapshot.Run
	}
	return fmt.Sprintf("from record %d, at %s", s.Seq, s.Began.UTC().Format(time.RFC3339))
}

// Comparison says where the other policy would have differed, a line at a time. It is empty if that had nothing to decide.
func (s *Stretch) Comparison() []string {
	if s.Compared == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("%s: the other policy differs in %d of %d decisions, and the projector would have changed %d of its proposals",
		s.Name(), s.Differed, s.Compared, s.Overridden)}
	add := func(which string, d Difference) {
		lines = append(lines, fmt.Sprintf("  %s at record %d, %s: %v in place of %v for %v",
			which, d.Seq, d.Wall.UTC().Format(time.RFC3339), d.Other, d.Recorded, s.Snapshot.Movers))
	}
	if s.Differed > 0 {
		add("first", s.First)
		add("most", s.Largest)
	}
	return lines
}

// Total sums a controller's stretches.
type Total struct {
	Agreed, Skipped, Runs, Differing int
}

// Add counts a stretch.
func (t *Total) Add(s *Stretch) {
	t.Agreed, t.Skipped = t.Agreed+s.Agreed, t.Skipped+s.Skipped
	if s.Snapshot != nil && s.Snapshot.Run != "" {
		t.Runs++
	}
	if s.Differs {
		t.Differing++
	}
}

// OK reports whether every scan was recomputed and agreed.
func (t Total) OK() bool { return t.Skipped == 0 }

func (t Total) String() string {
	if t.OK() {
		return fmt.Sprintf("every decision was recomputed and agrees with the log (scans: %d, runs: %d)", t.Agreed, t.Runs)
	}
	return fmt.Sprintf("FAILED (scans that agree: %d, that differ: %d, that could not be recomputed: %d)", t.Agreed, t.Differing, t.Skipped-t.Differing)
}

// CSV writes a header, and returns a Replayer's Differed that writes a row for each mover in each difference.
func CSV(w *bufio.Writer) func(*Stretch, Difference) {
	fmt.Fprintln(w, "controller,run,seq,unix_time,mover,recorded,other,overridden")
	rows := csv.NewWriter(w)
	return func(s *Stretch, d Difference) {
		for i, mover := range s.Snapshot.Movers {
			other := ""
			if i < len(d.Other) { // or it gave no number
				other = fmt.Sprint(d.Other[i])
			}
			_ = rows.Write([]string{ // w keeps its own error
				logfile.Cell(s.Snapshot.Controller), logfile.Cell(s.Snapshot.Run), fmt.Sprint(d.Seq), fmt.Sprintf("%.6f", float64(d.Wall.UnixMicro())/1e6),
				logfile.Cell(mover), fmt.Sprint(d.Recorded[i]), other, fmt.Sprint(d.Overridden),
			})
		}
		rows.Flush()
	}
}
