package edge

import (
	"context"
	"errors"
	"io"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/policy"
)

var lockstepStart = time.Date(2024, 11, 15, 0, 0, 0, 0, time.UTC)

// newLockstepBench returns a bench whose scanner runs in lockstep.
func newLockstepBench(t *testing.T) *bench {
	b := newBench(t, io.Discard)
	timed := b.scanner
	timed.recorder.close()
	options := timed.options
	options.Lockstep = true
	options.Start = lockstepStart
	b.scanner = newScanner(b.site, options, b, timed.latch, control.Latch{Mode: audit.Auto})
	b.scanner.devices.open = timed.devices.open
	go b.scanner.monitors.run(t.Context())
	return b
}

// runScans runs so many scans, and then the one that shuts down.
func (b *bench) runScans(t *testing.T, scans int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.onWrite = func(scan int) error {
		if scan+1 == scans {
			cancel()
		}
		return nil
	}
	if err := b.scanner.run(ctx); err != nil {
		t.Fatal(err)
	}
}

// wantEveryPeriod checks that the scans are a period apart from the start, and that no fault but those allowed is seen.
func (b *bench) wantEveryPeriod(t *testing.T, allowed audit.Faults) {
	t.Helper()
	want := lockstepStart
	for _, r := range b.records {
		if r.Scan != nil {
			want = want.Add(time.Second)
		}
		if r.Scan != nil && (!r.Wall.Equal(want) || r.Scan.Elapsed != 1 || r.Scan.Faults&^allowed != 0) {
			t.Fatalf("the scan for %v is at %v: %+v", want, r.Wall, r.Scan)
		}
		if r.Event != nil && r.Event.Kind == audit.ClockEvent {
			t.Fatal(r.Event.Text)
		}
	}
}

// crawlingDisk takes a minute over each write.
type crawlingDisk struct{ journal.RealDisk }

func (crawlingDisk) Write(transaction func() error) error {
	time.Sleep(time.Minute)
	return transaction()
}

func TestLockstepWaitsForASlowJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const scans = 6000 // more than the journal would queue in real time
		b := newLockstepBench(t)
		j, err := journal.OpenInLockstep(crawlingDisk{}, b.site.StateDir, b.site.Name, lockstepStart)
		if err != nil {
			t.Fatal(err)
		}
		b.scanner.recorder.journal = tee{j, b}
		b.forced["run_switch"] = fieldbus.Sample{Quality: fieldbus.Good}
		mostWaiting := 0
		b.onRead = func(scan int) error {
			head, _ := j.Head()
			mostWaiting = max(mostWaiting, scan-int(head.Seq))
			return nil
		}
		b.runScans(t, scans)
		if err := j.Close(); err != nil {
			t.Fatal(err)
		}
		b.wantEveryPeriod(t, audit.ShuttingDown)
		head, _ := j.Head()
		if head.Seq != uint64(len(b.records)) || mostWaiting > scans/2 {
			t.Errorf("%d of %d records are stored, and up to %d were waiting", head.Seq, len(b.records), mostWaiting)
		}
	})
}

func TestLockstepSpendsNoScanOnASlowLatchAndShowsLifeMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newLockstepBench(t)
		b.onSave(func(storedLatch) error {
			for range 60 {
				select {
				case <-b.scanner.scanned: // what feeds systemd's watchdog
				case <-time.After(time.Second):
					if len(b.scanner.scanned) == 0 && t.Context().Err() == nil {
						t.Error("there was no sign of life for a second")
					}
				case <-t.Context().Done():
				}
			}
			return nil
		})
		b.runScans(t, 4)
		b.wantEveryPeriod(t, audit.ShuttingDown|audit.Unsaved)
		scans := b.scans()
		if scans[1].State != audit.Starting || scans[2].State != audit.Starting || scans[2].Faults != 0 {
			t.Errorf("the scans of the start are %+v and %+v", scans[1], scans[2])
		}
	})
}

func TestLockstepDoesNotWaitForALatchThatTheDiskRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newLockstepBench(t)
		b.onSave(func(storedLatch) error { return errors.New("no space") })
		b.runScans(t, 4)
		scan := b.scans()[3]
		if scan.Faults&audit.JournalFailed == 0 {
			t.Errorf("the last scan is %+v", scan)
		}
	})
}

// slowPolicy is a policy on a machine that is very busy.
type slowPolicy struct{ policy.Policy }

func (p slowPolicy) Propose(o *policy.Observation, speeds []float64) {
	time.Sleep(time.Minute)
	p.Policy.Propose(o, speeds)
}

func TestLockstepNeitherTripsNorFallsBackOnABusyMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newLockstepBench(t)
		b.scanner.learned = slowPolicy{b.scanner.learned}
		b.runScans(t, 5)
		b.wantEveryPeriod(t, audit.ShuttingDown|audit.Unsaved)
		scan := b.scans()[4]
		if scan.Mode != audit.Auto || !scan.State.Active() || len(scan.Proposal) == 0 {
			t.Errorf("the last scan is %+v", scan)
		}
	})
}

func TestLockstepSlowsToRealTimeWhileTheBusIsDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 10*time.Second + 500*time.Millisecond
		b := newLockstepBench(t)
		b.onRead = func(scan int) error {
			if scan < 5 || scan >= 50 {
				return syscall.ECONNREFUSED
			}
			return nil
		}
		if err := b.run(limit); err != nil {
			t.Fatal(err)
		}
		if b.reads[5] != 5*time.Second || b.reads[50] != 5*time.Second+45*busTime || len(b.reads) != 56 {
			t.Errorf("the reads were at %v", b.reads)
		}
		took := time.Since(b.began)
		if took != limit {
			t.Errorf("it was told to end at %v, and did at %v", limit, took)
		}
	})
}
