package simtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/closedloop"
)

// Logbook journals runs of the real decision function as the daemon would, with 12-bit converters and jitter in
// every timing.
type Logbook struct {
	testing.TB
	Dir     string
	journal *journal.Journal
	jitter  *rand.Rand
	Records int
	Runs    int
}

// NewLogbook begins a journal of the controller cip-1 in a folder.
func NewLogbook(tb testing.TB, dir string) *Logbook {
	j, err := journal.Open(dir, "cip-1", true)
	if err != nil {
		tb.Fatal(err)
	}
	return &Logbook{TB: tb, Dir: dir, journal: j, jitter: rand.New(rand.NewPCG(1, 1))}
}

func (b *Logbook) micros(spread int) time.Duration {
	return time.Duration(b.jitter.IntN(spread)) * time.Microsecond
}

func (b *Logbook) add(r audit.Record) {
	r.Plant = time.Duration(b.Records) * time.Second
	r.Wall = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC).Add(r.Plant + b.micros(1000))
	b.journal.Append(r)
	b.Records++
	if b.Records%4000 == 0 { // a journal drops what comes faster than its disk
		if _, err := b.journal.Sync(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}

// Run records one, from its request until it has ended.
// Each is called before every scan, when the inputs have been read.
func (b *Logbook) Run(s *site.Site, process *sim.Process, seconds int, each func(*closedloop.Loop)) {
	l, learned := closedloop.NewSequenced(s.Control, process), s.NewPolicy()
	q := s.Control.Sequence
	if q != nil {
		l.Values[q.Wash], l.Values[q.Recipe], l.Values[q.Step] = 1, 1, 1
	}
	var tags []fieldbus.Tag
	for _, d := range s.Devices {
		tags = append(tags, d.Inputs...)
	}
	snapshot := s.Snapshot(l.Controller.Save(), s.Control.Plant.Circuit)
	snapshot.Run, b.Runs = fmt.Sprint(b.Runs), b.Runs+1
	b.add(audit.Record{Snapshot: snapshot})
	for second := 0; second == 0 || l.Scan.State.Active(); second++ {
		l.Request, l.Scan.Orders = second < seconds, nil
		l.Read()
		for k, tag := range tags {
			in := &l.Scan.Inputs[k]
			if tag.High > tag.Low {
				in.Raw = uint64(math.Round(4095*min(max((in.Value-tag.Low)/(tag.High-tag.Low), 0), 1))) << 3
				in.Value = tag.Scale(float64(in.Raw) / 0x7FF8)
			} else if tag.IsBit() {
				in.Raw = uint64(in.Value)
			}
		}
		if each != nil {
			each(l)
		}
		o := l.Controller.Sense(&l.Scan)
		if o != nil {
			control.Ask(learned, o, &l.Scan)
		}
		l.Act()
		scan := l.Scan
		scan.Inputs = slices.Clone(scan.Inputs)
		scan.Checked = slices.Clone(scan.Checked)
		scan.Proposal = slices.Clone(scan.Proposal)
		scan.Output = slices.Clone(scan.Output)
		scan.Late = b.micros(1000)
		scan.Read = 6*time.Millisecond + b.micros(2000)
		scan.Decide = b.micros(100)
		scan.Write = 5*time.Millisecond + b.micros(2000)
		b.add(audit.Record{Scan: &scan})
	}
}

// Open ends the writing.
func (b *Logbook) Open() *logfile.Log {
	err := b.journal.Close()
	log, openErr := logfile.Open(b.Dir)
	if err != nil || openErr != nil {
		b.Fatal(err, openErr)
	}
	b.Cleanup(func() { log.Close() })
	return log
}
