package journal

import (
	"fmt"
	"path/filepath"

	"github.com/flyball-control/flyball/audit"
)

// Retention says when the oldest records leave a journal. The zero value keeps them all.
// It cuts only at a snapshot, so it never removes part of a run, and a CutEvent records each cut.
type Retention struct {
	Keep  int64 // bytes beyond which records that have a receipt are removed
	Limit int64 // bytes beyond which the rest are too; 0 for never
}

const (
	// largestCut is about the most bytes that one write removes, so that the records behind it are not held up.
	largestCut = 4 << 20
	// reserve is the free space below which a disk is nearly full, unless that is over a tenth of it.
	reserve = 256 << 20
	// measureEvery is the bytes of records after which the file is measured again.
	// That costs as much as to store a scan.
	measureEvery = 4 << 10
)

// size is the file's, in bytes, as it was before the latest records.
type size struct {
	used, spare int64
	stale       int // bytes of those records
}

// Retain takes effect with the next write.
func (j *Journal) Retain(r Retention) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.retention = r
}

// SetDelivered notes the last record that has a receipt, by the collector's latest word.
func (j *Journal) SetDelivered(seq uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.delivered = seq
}

// Delivered returns the last record known to have a receipt. After a crash it may be a little behind.
func (j *Journal) Delivered() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.delivered
}

// Backlog counts the stored records that have no receipt.
func (j *Journal) Backlog() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.head.Seq - min(j.head.Seq, max(j.delivered, j.cut.Head.Seq))
}

// Start returns where the journal begins.
func (j *Journal) Start() audit.Cut {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cut
}

// Shortage says why records will soon be lost for lack of room, or returns nil. It never waits for the disk.
func (j *Journal) Shortage() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.shortage
}

// survey looks at the room that is left, and returns the draft that makes more, which is empty if there
// is no need or no way.
func (j *Journal) survey() (d draft) {
	var err error
	size := &j.size
	if size.stale >= measureEvery || size.used == 0 {
		size.used, size.spare, err = j.db.Size()
		size.stale = 0
	}
	r, shortage := j.allowance(size.used, size.spare)
	if err == nil {
		d, err = j.makeRoom(r, size.used)
	}
	if d.cut != nil {
		size.stale = measureEvery
	}
	if err != nil {
		shortage = j.cannotCut(err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.shortage = shortage
	return d
}

func (j *Journal) cannotCut(err error) error {
	return fmt.Errorf("%s: old records cannot be removed: %w; run flyball audit verify", j.path, err)
}

// allowance returns the retention that applies at present, and what Shortage is to say.
func (j *Journal) allowance(used, spare int64) (r Retention, shortage error) {
	j.mu.Lock()
	r = j.retention
	j.mu.Unlock()
	if r.Limit > 0 && (r.Keep == 0 || r.Keep > r.Limit/5*4) {
		r.Keep = r.Limit / 5 * 4
	}
	if r.Limit > 0 && used > r.Limit/10*9 {
		shortage = fmt.Errorf("it holds %d MB of the %d at which records are removed without a receipt; "+
			"bring the collector back, or raise journal.limit_mb", used>>20, r.Limit>>20)
	}
	free, size := j.disk.Space(filepath.Dir(j.path))
	if free < min(reserve, size/10) {
		shortage = fmt.Errorf("the disk of %s has %d MB left; free some space", j.path, free>>20)
		if r.Keep > 0 && spare < largestCut/4 { // it must grow no further
			r.Keep = min(r.Keep, used-1)
		}
	}
	return r, shortage
}

func (j *Journal) makeRoom(r Retention, used int64) (d draft, err error) {
	head, _ := j.Head()
	start, delivered := j.Start().Head, j.Delivered()
	// Each cut goes a little below the size, so that there is not one for every run.
	to, down := start, func(size int64) int64 { return min(largestCut, used-size+size/20) }
	if r.Keep > 0 && used > r.Keep {
		to, err = j.db.FindCut(j.name, start, delivered, down(r.Keep))
	}
	if err == nil && to == start && r.Limit > 0 && used > r.Limit {
		to, err = j.db.FindCut(j.name, start, head.Seq, down(r.Limit))
	}
	if err != nil || to == start {
		return d, err
	}
	cut, err := audit.SignCut(to, delivered, j.signer)
	if err != nil {
		return d, err
	}
	// Its plant time is the latest record's, since readers follow that clock from record to record.
	event := audit.Record{
		Wall: j.now(), Plant: j.last.Plant, Simulated: j.last.Simulated,
		Event: &audit.Event{Kind: audit.CutEvent, Text: "to make room, " + cut.String()},
	}
	return draft{prev: head, entries: []audit.Entry{j.link(head, item{record: event})}, cut: &cut}, nil
}
