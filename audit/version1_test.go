package audit_test

import (
	"os"
	"slices"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/audittest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/recipe"
)

// upgrade passes scans through Upgrade as records of version 1, after their snapshot.
func upgrade(t *testing.T, snapshot *audit.Snapshot, scans []audit.Scan) {
	t.Helper()
	audittest.All(t, audit.Upgrade(func(yield func(*audit.Record, error) bool) {
		yield(&audit.Record{Version1: true, Snapshot: snapshot}, nil)
		for i := range scans {
			yield(&audit.Record{Version1: true, Scan: &scans[i]}, nil)
		}
	}))
}

func TestUpgradeReadsTheSentences(t *testing.T) {
	first := recipe.Place{Wash: 9, Recipe: 2, Step: 1}
	second := recipe.Place{Wash: 9, Recipe: 2, Step: 2}
	want := []audit.Scan{
		{State: audit.Stopped, Cause: "start refused: hold is on", Causes: audit.StartRefused},
		{State: audit.Starting, Cause: "step 1 of recipe 2 in wash 9: rinse; the run request came on", Place: first},
		{State: audit.Held, Place: first, Hold: true},
		{
			State: audit.Held, Cause: "step 2 of recipe 2 in wash 9: caustic; resume refused: clear is off",
			Causes: audit.ResumeRefused, Place: second, Hold: true,
		},
		{State: audit.Stopping, Cause: "a stop was ordered", Causes: audit.StopOrdered, Place: second},
		{State: audit.Stopped, Cause: "the run request went off", Causes: audit.RequestEnded},
		{State: audit.Starting},
	}
	var got []audit.Scan
	for _, scan := range want {
		got = append(got, audit.Scan{State: scan.State, Cause: scan.Cause})
	}
	upgrade(t, &audit.Snapshot{}, got)
	for i, w := range want {
		if got[i].Causes != w.Causes || got[i].Place != w.Place || got[i].Hold != w.Hold {
			t.Errorf("got %+v\nwant %+v", got[i], w)
		}
	}
}

func TestUpgradeFindsThePulses(t *testing.T) {
	text, err := os.ReadFile("../examples/bulk/plant.toml")
	audittest.Must(t, err)
	description, err := plant.Parse("plant.toml", text)
	audittest.Must(t, err)
	p := description.Circuits[0]
	timed := p.Movers[slices.IndexFunc(p.Movers, func(m plant.Mover) bool { return m.TakesDuration() })]

	const began = 3 // the scans before it wait
	scans := make([]audit.Scan, began+2*p.DecisionEvery+1)
	for i := range scans {
		scans[i] = audit.Scan{State: audit.Running, Output: []float64{0}}
		if i >= began {
			scans[i].Output[0] = 0.5
		}
	}
	scans[len(scans)-1].State = audit.Stopping
	upgrade(t, &audit.Snapshot{Plant: string(text), Circuit: p.Circuit, Movers: []string{timed.Name}}, scans)
	for i := began; i < len(scans); i++ {
		if scans[i].Pulse != (i == began || i == began+p.DecisionEvery) {
			t.Errorf("scan %d has Pulse %v", i, scans[i].Pulse)
		}
	}
}

func TestBothVersionsInOneBatch(t *testing.T) {
	chain := audittest.NewChain(t, "cip-1", 1)
	records := audittest.Scans(0, 2)
	records[0].Version1 = true
	entries, err := chain.Batch(t, records...).Verify(chain.Key)
	audittest.Must(t, err)
	entries[0].Record.Scan.Pulse = true // as Upgrade might
	v := verifyLines(t, exportLines(t, chain.Key, entries), chain.Key)
	if !v.OK() || entries[0].Encoded[0] != 1 || entries[1].Encoded[0] != 2 {
		t.Errorf("%v; the versions are %d and %d", v, entries[0].Encoded[0], entries[1].Encoded[0])
	}
}
