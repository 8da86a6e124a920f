package runs

import (
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/flyball-control/flyball/audit"
)

// Split yields the runs in one controller's records, holding only one at a time.
// A run that is open when the records end or fail is yielded as Unfinished; an error comes last.
// If between is not nil, it is given the records of events that belong to no run.
func Split(records iter.Seq2[*audit.Record, error], between func(*audit.Record)) iter.Seq2[*Run, error] {
	return func(yield func(*Run, error) bool) {
		s := splitter{between: between, rested: math.Inf(1)}
		var failure error
		for rec, err := range records {
			var ended *Run
			if err == nil {
				ended, err = s.take(rec)
			}
			if failure = err; failure != nil {
				break
			}
			if ended != nil && !yield(ended, nil) {
				return
			}
		}
		if open := s.close(); open != nil && !yield(open, nil) {
			return
		}
		if failure != nil {
			yield(nil, failure)
		}
	}
}

type splitter struct {
	between  func(*audit.Record)
	snapshot *audit.Snapshot // the latest
	open     *builder

	clock  time.Duration // the latest record's plant time
	rested float64       // seconds since the movers may last have been driven; +Inf if the log shows no such time
}

// take adds a record, and returns the run that it ends, if any.
func (s *splitter) take(rec *audit.Record) (ended *Run, err error) {
	s.rested += max(rec.Plant-s.clock, 0).Seconds() // a boot sets the clock back, and its downtime is not counted
	s.clock = rec.Plant
	if rec.Scan != nil && (rec.Scan.State == audit.Starting || rec.Scan.State == audit.Running) ||
		rec.Event != nil && rec.Event.Kind == audit.GapEvent {
		s.rested = 0
	}
	switch {
	case rec.Snapshot != nil:
		s.snapshot = rec.Snapshot
		if s.open != nil && rec.Snapshot.Run == "" {
			s.open.End = Restarted
		}
		ended = s.close()
		if rec.Snapshot.Run != "" {
			s.open = newBuilder(rec.Snapshot.Run, rec.Snapshot, rec, s.rested)
		}
		return ended, nil
	case s.open == nil && rec.Scan != nil && rec.Scan.State.Active():
		if s.snapshot == nil {
			return nil, fmt.Errorf("record %d is in a run, but no snapshot comes before it; export the log from a snapshot on", rec.Seq)
		}
		// The run's own snapshot is lost. It must still be seen, so the latest one stands in.
		s.open = newBuilder(fmt.Sprintf("unnamed-%d", rec.Seq), s.snapshot, rec, 0)
		s.open.Lost = true
	case s.open == nil:
		if rec.Event != nil && s.between != nil {
			s.between(rec)
		}
		return nil, nil
	}
	if s.open.add(rec); s.open.End != Unfinished {
		return s.close(), nil
	}
	return nil, nil
}

func (s *splitter) close() *Run {
	if s.open == nil {
		return nil
	}
	run := s.open.Run
	s.open = nil
	return run
}
