package audittest

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/fieldbus"
)

// Epoch is the wall time of scan 0.
var Epoch = time.Date(2026, 3, 1, 6, 0, 0, 0, time.UTC)

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// WantError fails the test unless err contains the text.
func WantError(tb testing.TB, err error, text string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		tb.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// Eventually waits for something that another goroutine or process brings about.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// The analog inputs of a station with a tank and two pumps. Four bits follow them.
var analog = []struct {
	tag         fieldbus.Tag
	mean, sigma float64
}{
	{fieldbus.Tag{Name: "level", High: 300}, 150, 2},
	{fieldbus.Tag{Name: "supply_speed", High: 1}, 0.8, 0.02},
	{fieldbus.Tag{Name: "return_speed", High: 1}, 0.4, 0.02},
	{fieldbus.Tag{Name: "supply_power", High: 4}, 1.1, 0.05},
	{fieldbus.Tag{Name: "return_power", High: 4}, 0.3, 0.02},
}

// Snapshot returns a snapshot for Scan's records, whose policy is size bytes of random decimals or a little more.
func Snapshot(run string, size int) audit.Record {
	s := &audit.Snapshot{
		Controller: "cip-1", Build: "test", Run: run, Circuit: "uht",
		Period: time.Second, Movers: []string{"supply", "return"},
	}
	for _, a := range analog {
		s.Inputs = append(s.Inputs, audit.Input{Tag: a.tag.Name})
	}
	for _, tag := range []string{"estop_ok", "run_switch", "supply_ok", "return_ok"} {
		s.Inputs = append(s.Inputs, audit.Input{Tag: tag})
	}
	var policy []byte
	for random := rand.New(rand.NewPCG(1, 1)); len(policy) < size; {
		policy = fmt.Appendf(policy, "%.6f,", random.NormFloat64())
	}
	s.Policy, s.PolicyHash = string(policy), fmt.Sprintf("%x", sha256.Sum256(policy))
	return audit.Record{Wall: Epoch, Snapshot: s}
}

// Scan returns the nth scan of a run at 1 Hz, with noise in every analog value, output and timing.
func Scan(n int) audit.Record {
	random := rand.New(rand.NewPCG(uint64(n), 2))
	micros := func(least, spread int) time.Duration {
		return time.Duration(least+random.IntN(spread)) * time.Microsecond
	}
	s := &audit.Scan{
		Elapsed: 1, State: audit.Running, Mode: audit.Auto,
		Late: micros(50, 1000), Read: micros(4000, 2000), Decide: micros(30, 100), Write: micros(3000, 2000),
	}
	for _, a := range analog {
		raw := uint64((a.mean+a.sigma*random.NormFloat64())/a.tag.High*0x7FF8) & 0x7FF8
		value := a.tag.Scale(float64(raw) / 0x7FF8)
		s.Inputs = append(s.Inputs, fieldbus.Sample{Raw: raw, Value: value, Quality: fieldbus.Good})
	}
	for range 4 {
		s.Inputs = append(s.Inputs, fieldbus.Sample{Raw: 1, Value: 1, Quality: fieldbus.Good})
	}
	for range s.Inputs {
		s.Checked = append(s.Checked, fieldbus.Good)
	}
	for _, a := range analog[1:3] {
		speed := math.Round((a.mean+a.sigma*random.NormFloat64())*1e5) / 1e5
		s.Proposal, s.Output = append(s.Proposal, speed), append(s.Output, speed)
	}
	plant := time.Duration(n) * time.Second
	return audit.Record{Wall: Epoch.Add(plant + s.Late), Plant: plant, Scan: s}
}

// Scans returns Scan(from) to Scan(to-1).
func Scans(from, to int) []audit.Record {
	var all []audit.Record
	for n := from; n < to; n++ {
		all = append(all, Scan(n))
	}
	return all
}

// Event returns a device event.
func Event(text string) audit.Record {
	return audit.Record{Wall: Epoch, Event: &audit.Event{Kind: audit.DeviceEvent, Text: text}}
}

// Chain is a controller without a journal. A copy of it goes on from the same point, as a fork.
type Chain struct {
	Key    audit.Key
	Signer note.Signer
	Head   audit.Head
}

// NewChain returns an empty chain, whose key depends only on the seed.
func NewChain(tb testing.TB, name string, seed byte) Chain {
	tb.Helper()
	private, public, err := note.GenerateKey(rand.NewChaCha8([32]byte{seed}), name)
	Must(tb, err)
	signer, err := note.NewSigner(private)
	Must(tb, err)
	key, err := audit.ParseKey(public)
	Must(tb, err)
	return Chain{key, signer, audit.Origin(key)}
}

// Add chains records and signs the last.
func (c *Chain) Add(tb testing.TB, records ...audit.Record) []audit.Entry {
	tb.Helper()
	entries := make([]audit.Entry, len(records))
	var err error
	for i, r := range records {
		entries[i], err = audit.Link(c.Head, &r)
		Must(tb, err)
		c.Head = entries[i].Head
	}
	entries[len(entries)-1].Signed, err = c.Head.Sign(c.Signer)
	Must(tb, err)
	return entries
}

// Batch is Add, packed.
func (c *Chain) Batch(tb testing.TB, records ...audit.Record) audit.Batch {
	tb.Helper()
	prev := c.Head
	b, err := audit.Pack(prev, c.Add(tb, records...))
	Must(tb, err)
	return b
}

// KeyFile writes the public key to a file, and returns its path.
func (c *Chain) KeyFile(tb testing.TB) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "controller.pub")
	Must(tb, os.WriteFile(path, []byte(c.Key.String()+"\n"), 0o600))
	return path
}

// Stream yields entries as a log would.
func Stream(entries []audit.Entry) iter.Seq2[audit.Entry, error] {
	return func(yield func(audit.Entry, error) bool) {
		for _, e := range entries {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// All collects what a log yields, and fails the test on an error.
func All[T any](tb testing.TB, seq iter.Seq2[T, error]) []T {
	tb.Helper()
	var all []T
	for item, err := range seq {
		Must(tb, err)
		all = append(all, item)
	}
	return all
}

// ReadKey reads a public key from a file.
func ReadKey(tb testing.TB, path ...string) audit.Key {
	tb.Helper()
	keys, err := audit.ReadKeys(filepath.Join(path...))
	Must(tb, err)
	return keys[0]
}
