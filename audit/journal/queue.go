package journal

import (
	"fmt"
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
)

// queueLength is how many records wait for the disk before any is lost: over an hour at 1 Hz.
const queueLength = 4096

// queue holds the records that are not stored yet, in order, and at most queueLength+3 items.
type queue struct {
	items     []item
	unbounded bool // the caller keeps it short, so it has no limit of its own
}

// item is a record, or stands for consecutive records that were lost.
type item struct {
	record audit.Record // for a gap, only the times of the first record lost
	lost   uint64
	until  time.Time // wall time of the last record lost
}

// count returns how many appended records the item accounts for.
func (it item) count() uint64 { return max(it.lost, 1) }

func (it item) asGap() item {
	if it.lost > 0 {
		return it
	}
	r := it.record
	return item{audit.Record{Wall: r.Wall, Plant: r.Plant, Simulated: r.Simulated}, 1, r.Wall}
}

// gapRecord returns the event that is stored in the item's place.
func (it item) gapRecord(reason string) audit.Record {
	gap := it.asGap()
	r := gap.record
	r.Event = &audit.Event{Kind: audit.GapEvent, Text: fmt.Sprintf("records lost: %d, from %s to %s: %s",
		gap.lost, r.Wall.UTC().Format(time.RFC3339), gap.until.UTC().Format(time.RFC3339), reason)}
	return r
}

func (q *queue) full() bool { return !q.unbounded && len(q.items) >= queueLength }

// push adds a record, or counts it as lost if the queue is full.
// The newest snapshot is kept even then, because the scans after the gap cannot be read without it.
func (q *queue) push(r audit.Record) {
	switch {
	case !q.full():
		q.items = append(q.items, item{record: r})
	case r.Snapshot == nil:
		q.lose(item{record: r})
	default:
		// Beyond the queue's length there are only gaps, and a snapshot none of whose scans was kept.
		overflow := slices.Clone(q.items[queueLength:])
		q.items = q.items[:queueLength]
		for _, it := range overflow {
			q.lose(it)
		}
		q.items = append(q.items, item{record: r})
	}
}

func (q *queue) lose(it item) {
	gap := it.asGap()
	last := &q.items[len(q.items)-1]
	if last.lost > 0 {
		last.lost += gap.lost
		last.until = gap.until
	} else {
		q.items = append(q.items, gap)
	}
}

// atSnapshot reports whether the oldest item is a snapshot.
func (q *queue) atSnapshot() bool { return len(q.items) > 0 && q.items[0].record.Snapshot != nil }

// pop removes the oldest item.
func (q *queue) pop() (item, bool) {
	if len(q.items) == 0 {
		return item{}, false
	}
	it := q.items[0]
	q.items[0] = item{}
	q.items = q.items[1:]
	return it, true
}
