package runstest

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
)

// Scenario describes a run. The zero value is a quiet wash of the cip template's first circuit.
type Scenario struct {
	Plant   string // the text of a plant file
	Circuit string
	Seed    uint64
	Seconds int // until the stop request; by default 720

	Learned          bool // the template's policy is in charge, and may trip
	NoSpeed, NoPower bool
	Upsets           bool    // the benchmark's, from 120 s on
	PowerError       float64 // 0.03 for a liquid that is 3% denser than described
	Late             int     // tenths of a second until a command reaches its drive

	Differ func(p *plant.Plant)             // makes the true plant differ from its description
	Meddle func(second int, m *model.Model) // changes the true state before a scan
	// Skips names the seconds in which the controller makes no scan. Their records are left for Drop to remove.
	Skips func(second int) bool
}

// Run is a boot snapshot, a run snapshot and a scan for each second, with the truth at each scan.
type Run struct {
	Records       []*audit.Record
	Levels, Flows [][]float64 // by second, then by store or mover
	Inflows       [][]float64 // likewise
}

// Scan returns the scan of a second, for a test to alter. It holds until records are added or removed.
func (r *Run) Scan(second int) *audit.Scan { return r.Records[2+second].Scan }

// Drop removes the records of n scans. If skipped is true the controller never made them; otherwise they are lost.
func (r *Run) Drop(second, n int, skipped bool) {
	if skipped {
		r.Scan(second + n).Elapsed += n
	}
	r.Records = slices.Delete(r.Records, 2+second, 2+second+n)
}

// Log numbers records, and yields them as a log does.
func Log(records ...*audit.Record) iter.Seq2[*audit.Record, error] {
	return func(yield func(*audit.Record, error) bool) {
		for i, rec := range records {
			rec.Seq = uint64(i + 1)
			if !yield(rec, nil) {
				return
			}
		}
	}
}

// Simulate plays a scenario under the real controller, from rest to a controlled stop.
func Simulate(tb testing.TB, s Scenario) *Run {
	tb.Helper()
	snapshot, described := s.Snapshot(tb)
	_, actual := s.Snapshot(tb)
	if s.Differ != nil {
		s.Differ(actual)
	}
	stopAt := cmp.Or(s.Seconds, 720)
	truth := model.New(actual, 0.1)
	noise := rand.New(rand.NewPCG(s.Seed, 1))
	upsets := upsetter{rng: rand.New(rand.NewPCG(s.Seed, 2)), next: 150}
	controller := tolerantController(described)
	if s.Learned {
		controller = learnedController(tb, described)
	}
	// A run begins only once the request has been seen off.
	decision := controller.scan(s.read(truth, rand.New(rand.NewPCG(s.Seed, 0))), false, 1)

	run := Begin(snapshot)
	held, elapsed := decision.Output, 1
	for second := 0; second == 0 || decision.State.Active(); second++ {
		if s.Upsets {
			upsets.apply(second, truth)
		}
		if s.Meddle != nil {
			s.Meddle(second, truth)
		}
		readings := s.read(truth, noise)
		if s.Skips != nil && s.Skips(second) {
			elapsed++
		} else {
			decision = controller.scan(readings, second < stopAt, elapsed)
			elapsed = 1
		}
		run.addDecision(readings, *decision, truth)
		for tenth := range 10 {
			if tenth == s.Late {
				held = decision.Output
			}
			truth.Step(held)
		}
	}
	return run
}

// addDecision appends the controller's scan, but with every reading in it and none rejected.
func (r *Run) addDecision(readings []float64, decision audit.Scan, truth *model.Model) {
	r.addTruth(readings, decision.Output, decision.State, truth)
	recorded := r.Scan(len(r.Flows) - 1)
	decision.Elapsed, decision.Inputs, decision.Checked = 1, recorded.Inputs, recorded.Checked
	*recorded = decision
}

// Snapshot returns the scenario's run snapshot and plant. The inputs are the levels, then each mover's speed and power.
func (s Scenario) Snapshot(tb testing.TB) (audit.Snapshot, *plant.Plant) {
	tb.Helper()
	if s.Plant == "" {
		s.Plant = string(planttest.Description(tb).Text)
	}
	d, err := plant.Parse("plant.toml", []byte(s.Plant))
	if err != nil {
		tb.Fatal(err)
	}
	p := d.Circuits[0]
	if s.Circuit != "" {
		if p, err = d.Circuit(s.Circuit); err != nil {
			tb.Fatal(err)
		}
	}
	snapshot := audit.Snapshot{
		Controller: "station-1", Build: "test", Run: "run-1", Circuit: p.Circuit, Period: time.Second, Plant: s.Plant,
		PolicyHash: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
	}
	input := func(of string, role audit.Role, absent bool) {
		in := audit.Input{Tag: of + "_" + string(role)}
		if !absent {
			in.Role, in.Of = role, of
		}
		snapshot.Inputs = append(snapshot.Inputs, in)
	}
	for _, store := range p.Stores {
		input(store.Name, audit.Level, false)
	}
	for _, m := range p.Movers {
		snapshot.Movers = append(snapshot.Movers, m.Name)
		input(m.Name, audit.Speed, s.NoSpeed)
		input(m.Name, audit.Power, s.NoPower)
	}
	return snapshot, p
}

// read measures the true plant through noisy sensors and 12-bit converters.
func (s Scenario) read(model *model.Model, rng *rand.Rand) (readings []float64) {
	sense := func(value, sigma, span float64) {
		fraction := plant.Band{High: 1}.Clamp((value + sigma*rng.NormFloat64()) / span)
		readings = append(readings, math.Round(fraction*4095)/4095*span)
	}
	p := model.Plant()
	for i, store := range p.Stores {
		sense(model.Stores[i].Level, store.LevelNoise, store.Capacity)
	}
	for i, m := range p.Movers {
		speed := model.Movers[i].Speed
		power := (1 + s.PowerError) * m.PowerAt(speed, model.Movers[i].Flow)
		sense(speed, m.DriveNoise*speed, 1)
		sense(power, m.DriveNoise*power, 4)
	}
	return readings
}

var epoch = time.Date(2026, time.March, 2, 6, 0, 0, 0, time.UTC)

// Begin returns a run that has its snapshots and no scan yet.
func Begin(snapshot audit.Snapshot) *Run {
	boot := snapshot
	boot.Run = ""
	return &Run{Records: []*audit.Record{{Wall: epoch, Snapshot: &boot}, {Wall: epoch, Snapshot: &snapshot}}}
}

// Add appends the next second's scan, with every reading good, and the true levels and flows.
func (r *Run) Add(readings, output []float64, state audit.State, levels, flows []float64) {
	scan := &audit.Scan{Elapsed: 1, Output: output, State: state, Mode: audit.Auto}
	for _, value := range readings {
		scan.Inputs = append(scan.Inputs, fieldbus.Sample{Value: value, Quality: fieldbus.Good})
		scan.Checked = append(scan.Checked, fieldbus.Good)
	}
	since := time.Duration(len(r.Flows)) * time.Second
	r.Records = append(r.Records, &audit.Record{Wall: epoch.Add(since), Plant: since, Scan: scan})
	r.Levels, r.Flows = append(r.Levels, levels), append(r.Flows, flows)
}

// Journal stores records in a new state folder, chained and signed, and returns the folder.
func Journal(tb testing.TB, records []*audit.Record) string {
	tb.Helper()
	dir := tb.TempDir()
	j, err := journal.Open(dir, "station-1", true)
	if err != nil {
		tb.Fatal(err)
	}
	for chunk := range slices.Chunk(records, 256) { // a journal drops what comes faster than its disk
		for _, rec := range chunk {
			j.Append(*rec)
		}
		if _, err := j.Sync(tb.Context()); err != nil {
			tb.Fatal(err)
		}
	}
	if err := j.Close(); err != nil {
		tb.Fatal(err)
	}
	return dir
}
