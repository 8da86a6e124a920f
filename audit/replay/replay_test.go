package replay_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/replay"
)

// doubler's output is twice the proposal. Its policy proposes 0.25, or 0.3 at a tie.
type doubler struct{ other []float64 }

func (d doubler) Decide(scan *audit.Scan) replay.Proposals {
	scan.Output = []float64{2 * scan.Proposal[0]}
	scan.State = audit.Running
	return replay.Proposals{Own: slices.Values([][]float64{{0.25}, {0.3}}), Other: d.other, Recorded: scan.Proposal}
}

func (doubler) Adopt(policy string) error { return refuse(policy) }

func refuse(text string) error {
	if text != "" {
		return errors.New(text)
	}
	return nil
}

func (d doubler) replayer() replay.Replayer {
	open := func(s *audit.Snapshot) (replay.Decider, error) { return d, refuse(s.State) }
	return replay.Replayer{Open: open, Revision: 7}
}

// run returns a snapshot and three scans that a doubler agrees with.
func run(id string, revision int) []*audit.Record {
	records := []*audit.Record{{Snapshot: &audit.Snapshot{Run: id, Build: "v0.1", Revision: revision}}}
	for range 3 {
		scan := &audit.Scan{Proposal: []float64{0.25}, Output: []float64{0.5}, State: audit.Running}
		records = append(records, &audit.Record{Scan: scan})
	}
	return records
}

func replayed(t *testing.T, r replay.Replayer, records []*audit.Record) (all []*replay.Stretch, total replay.Total) {
	t.Helper()
	numbered := func(yield func(*audit.Record, error) bool) {
		for i, rec := range records {
			rec.Seq = uint64(i + 1)
			if !yield(rec, nil) {
				return
			}
		}
	}
	for s, err := range r.Stretches(numbered) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
		total.Add(s)
	}
	return all, total
}

func TestOnlyALogOfThisRevisionIsCalledWrong(t *testing.T) {
	type log = []*audit.Record
	newPolicy := &audit.Record{Event: &audit.Event{Kind: audit.PolicyEvent, Document: "unreadable"}}
	for want, alter := range map[string]func(log){
		"record 3 has the output":        func(l log) { l[2].Scan.Output[0] = 0.5000001 },
		"record 3 has the proposal":      func(l log) { l[2].Scan.Proposal[0] += 2 * replay.Tolerance },
		"record 3 has the set of causes": func(l log) { l[2].Scan.Causes = audit.StopOrdered },
		"record 3 has the trip code":     func(l log) { l[2].Scan.Trip = 4 },
		"record 3 has the place":         func(l log) { l[2].Scan.Place.Step = 2 },
		"record 3 has the hold flag":     func(l log) { l[2].Scan.Hold = true },
		"record 3 has the drain flag":    func(l log) { l[2].Scan.Drain = true },
		"record 3 has the pulse flag":    func(l log) { l[2].Scan.Pulse = true },
		"record 3 does not fit":          func(l log) { l[2].Scan.Proposal = nil },
		"policy at record 3 cannot":      func(l log) { l[2] = newPolicy },
		"snapshot at record 1 cannot":    func(l log) { l[0].Snapshot.State = "unreadable" },
	} {
		for _, revision := range []int{0, 7, 8} {
			records := run("a", revision)
			alter(records)
			all, total := replayed(t, doubler{}.replayer(), append(records, run("b", 7)...))
			outcome := all[0].Outcome()
			if !strings.Contains(outcome, want) || total.OK() || all[1].Agreed != 3 {
				t.Errorf("revision %d: want %q and then a good run, got %q and %v", revision, want, outcome, total)
			}
			ours := revision == 7
			namesBuild := strings.Contains(outcome, "made by build v0.1") &&
				slices.Equal(total.Builds, []string{"v0.1"})
			if total.Failed() != ours || strings.Contains(total.String(), "FAILED") != ours || namesBuild == ours {
				t.Errorf("revision %d: got %q and %v", revision, outcome, total)
			}
		}
	}
}

func TestWhatAgrees(t *testing.T) {
	records := run("a", 0)
	records[1].Scan.Proposal[0] = 0.3 // the other side of a tie
	records[1].Scan.Output[0] = 0.6
	records[2].Version1 = true // so its pulse is only a guess
	records[2].Scan.Pulse = true
	records[3].Scan.Faults = audit.PolicyFailed // so its proposal was not the policy's
	records[3].Scan.Proposal[0] = 0
	records[3].Scan.Output[0] = 0
	all, total := replayed(t, doubler{}.replayer(), records)
	if !total.OK() || total.Agreed != 3 || total.Runs != 1 {
		t.Errorf("%v: %s", total, all[0].Outcome())
	}
}

func TestMissingRecordsFailInAnyRevision(t *testing.T) {
	gap := &audit.Record{Event: &audit.Event{Kind: audit.GapEvent}}
	for want, records := range map[string][]*audit.Record{
		"lost at record 3":                  slices.Insert(run("a", 0), 2, gap),
		"no snapshot comes before record 1": run("a", 0)[1:],
	} {
		all, total := replayed(t, doubler{}.replayer(), records)
		if !total.Failed() || total.Differing != 0 || !strings.Contains(all[0].Outcome(), want) {
			t.Errorf("want %q, got %q and %v", want, all[0].Outcome(), total)
		}
	}
}

func TestAnotherPolicyIsComparedInTheChosenRuns(t *testing.T) {
	records := append(run("a", 7), run("b", 7)...)
	records[6].Scan.Proposal[0] = 0.3
	records[6].Scan.Output[0] = 0.6
	r := doubler{other: []float64{0.25}}.replayer()
	r.Filter = logfile.Filter{Runs: []string{"b"}}
	var told []uint64
	r.Differed = func(_ *replay.Stretch, d replay.Difference) { told = append(told, d.Seq) }
	all, _ := replayed(t, r, records)
	if len(all) != 1 || all[0].Compared != 3 || all[0].Differed != 1 || !slices.Equal(told, []uint64{7}) {
		t.Errorf("got %d stretches, %q and the differences %v", len(all), all[0].Comparison(), told)
	}
}
