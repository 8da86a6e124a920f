package replay

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
)

// Tolerance is how far a recomputed proposal may lie from the recorded one: two in the last of its five decimals.
const Tolerance = 2.5e-5

// Decider is a controller's decision function and policy, as a snapshot left them.
type Decider interface {
	// Decide is given the inputs of the next scan, with the recorded proposal, and fills in the results.
	Decide(scan *audit.Scan) Proposals
	// Adopt changes to the policy in a file's text.
	Adopt(policy string) error
}

// Proposals is what the policies made of one scan. It holds until the next.
type Proposals struct {
	// Own yields the recorded policy's proposal, and then any that it prefers by less than CPUs differ in rounding.
	// It is nil if the policy was not asked.
	Own iter.Seq[[]float64]
	// Other is another policy's proposal and Recorded the one that it would have replaced. Both are nil if there is none.
	Other, Recorded []float64
	Overridden      bool // the projector would not have passed Other
}

// Stretch is the outcome of replaying one.
type Stretch struct {
	Snapshot *audit.Snapshot // nil if the log lacks it
	Seq      uint64
	Began    time.Time

	Agreed, Skipped int    // scans; those after a problem are skipped
	Problem         string // names the record; empty if every scan agreed
	Differs         bool   // the problem is a scan that came out otherwise

	// Of the other policy: its decisions, how many differed, and how many the projector would have changed.
	Compared, Differed, Overridden int
	First, Largest                 Difference
}

// Difference is a scan in which the other policy would have proposed something else.
type Difference struct {
	*audit.Record
	Recorded, Other []float64
	Overridden      bool
	Size            float64 // the largest, over the movers
}

// Replayer replays logs.
type Replayer struct {
	// Open returns the decider of a snapshot.
	Open   func(*audit.Snapshot) (Decider, error)
	Filter logfile.Filter // takes a stretch by its snapshot
	// Differed, if set, is given each difference.
	Differed func(*Stretch, Difference)
}

// Stretches replays one controller's records. An error from them comes last.
func (r Replayer) Stretches(records iter.Seq2[*audit.Record, error]) iter.Seq2[*Stretch, error] {
	return func(yield func(*Stretch, error) bool) {
		var s *Stretch // nil while the filter leaves the records out
		var decider Decider
		opened := false
		for rec, err := range records {
			if (err != nil || rec.Snapshot != nil) && s != nil && !yield(s, nil) {
				return
			}
			switch {
			case err != nil:
				yield(nil, err)
				return
			case rec.Snapshot != nil || rec.Scan != nil && !opened:
				s, decider = r.begin(rec)
				opened = true
			}
			if s != nil && rec.Snapshot == nil {
				r.take(s, decider, rec)
			}
		}
		if s != nil {
			yield(s, nil)
		}
	}
}

func (r Replayer) begin(rec *audit.Record) (s *Stretch, decider Decider) {
	s, run := &Stretch{Snapshot: rec.Snapshot, Seq: rec.Seq, Began: rec.Wall}, ""
	if rec.Snapshot != nil {
		run = rec.Snapshot.Run
	}
	if !r.Filter.Takes(rec.Wall, run) {
		return nil, nil
	}
	if rec.Snapshot == nil {
		s.Problem = fmt.Sprintf("no snapshot comes before record %d", rec.Seq)
		return s, nil
	}
	defer s.survive(rec)
	decider, err := r.Open(rec.Snapshot)
	if err != nil {
		s.Problem = fmt.Sprintf("the snapshot at record %d cannot be used: %v", rec.Seq, err)
	}
	return s, decider
}

// survive turns a panic into a problem. The decision function trusts its state and inputs to fit its plant, and a log's need not.
func (s *Stretch) survive(rec *audit.Record) {
	if cause := recover(); cause != nil {
		s.Problem = fmt.Sprintf("record %d does not fit its snapshot: %v", rec.Seq, cause)
	}
}

func (r Replayer) take(s *Stretch, decider Decider, rec *audit.Record) {
	if rec.Scan != nil {
		s.Skipped++
	}
	if s.Problem != "" {
		return
	}
	defer s.survive(rec)
	switch {
	case rec.Scan != nil:
		r.scan(s, decider, rec)
	case rec.Event.Kind == audit.GapEvent:
		s.Problem = fmt.Sprintf("records were lost at record %d, and the state with them", rec.Seq)
	case rec.Event.Kind == audit.PolicyEvent:
		if err := decider.Adopt(rec.Event.Document); err != nil {
			s.Problem = fmt.Sprintf("the policy at record %d cannot be used: %v", rec.Seq, err)
		}
	}
}

func (r Replayer) scan(s *Stretch, decider Decider, rec *audit.Record) {
	want := rec.Scan
	got := audit.Scan{Elapsed: want.Elapsed, Faults: want.Faults, Inputs: want.Inputs, Proposal: want.Proposal, Orders: slices.Clone(want.Orders)}
	for k := range got.Orders {
		got.Orders[k].Refusal = ""
	}
	proposals := decider.Decide(&got)
	if what, recorded, recomputed := compare(rec, &got, proposals.Own); what != "" {
		s.Differs, s.Problem = true, fmt.Sprintf("record %d has the %s %v, and replay gives %v", rec.Seq, what, recorded, recomputed)
		return
	}
	s.Agreed, s.Skipped = s.Agreed+1, s.Skipped-1
	if proposals.Other == nil {
		return
	}
	if s.Compared++; proposals.Overridden {
		s.Overridden++
	}
	size := distance(proposals.Other, proposals.Recorded)
	if size <= Tolerance {
		return
	}
	d := Difference{rec, slices.Clone(proposals.Recorded), slices.Clone(proposals.Other), proposals.Overridden, size}
	if s.Differed++; s.Differed == 1 {
		s.First = d
	}
	if size > s.Largest.Size {
		s.Largest = d
	}
	if r.Differed != nil {
		r.Differed(s, d)
	}
}

// compare names the first result in which two scans differ, in the order in which a scan works them out.
func compare(rec *audit.Record, got *audit.Scan, own iter.Seq[[]float64]) (what string, recorded, recomputed any) {
	want := rec.Scan
	quoted := func(what string, recorded, recomputed any) (string, any, any) {
		return what, fmt.Sprintf("%q", recorded), fmt.Sprintf("%q", recomputed)
	}
	switch proposal, near := nearest(own, want.Proposal); {
	case !slices.Equal(want.Checked, got.Checked):
		return quoted("qualities", want.Checked, got.Checked)
	case !slices.Equal(want.Orders, got.Orders):
		return "orders", want.Orders, got.Orders
	// Whether a policy overran is an input, and then its proposal was not used.
	case !near && (own == nil || want.Faults&audit.PolicyFailed == 0):
		return "proposal", want.Proposal, proposal
	case want.State != got.State:
		return "state", want.State, got.State
	case want.Mode != got.Mode:
		return "mode", want.Mode, got.Mode
	case !slices.Equal(want.Output, got.Output):
		return "output", want.Output, got.Output
	case want.Intervention != got.Intervention:
		return quoted("intervention", want.Intervention, got.Intervention)
	case want.Cause != got.Cause:
		return quoted("cause", want.Cause, got.Cause)
	case rec.Version1: // the rest was not recorded, but inferred
	case want.Causes != got.Causes:
		return "causes", want.Causes, got.Causes
	case want.Trip != got.Trip:
		return "trip code", want.Trip, got.Trip
	case want.Place != got.Place:
		return quoted("place", want.Place, got.Place)
	case want.Hold != got.Hold:
		return "hold flag", want.Hold, got.Hold
	case want.Drain != got.Drain:
		return "drain flag", want.Drain, got.Drain
	case want.Pulse != got.Pulse:
		return "pulse flag", want.Pulse, got.Pulse
	}
	return "", nil, nil
}

// nearest reports whether any of some proposals is within the tolerance of the recorded one, and if not returns the first.
func nearest(proposals iter.Seq[[]float64], recorded []float64) (first []float64, near bool) {
	if proposals == nil {
		return nil, len(recorded) == 0
	}
	for proposal := range proposals {
		if distance(proposal, recorded) <= Tolerance {
			return nil, true
		}
		if first == nil {
			first = slices.Clone(proposal)
		}
	}
	return first, false
}

// distance is infinite if a policy gave no proposal.
func distance(a, b []float64) (largest float64) {
	if len(a) != len(b) {
		return math.Inf(1)
	}
	for i := range a {
		largest = max(largest, math.Abs(a[i]-b[i]))
	}
	return largest
}
