package coord

import (
	"cmp"
	"slices"
	"time"
)

// turn is an open task's place in the queue. It is void once the task has changed.
type turn struct {
	task *Task
	due  time.Time // zero for a task that has not been offered
}

// enqueue puts an open task in its place. New ones come first, and among those the urgent.
func (c *Coordinator) enqueue(t *Task) {
	if t.State != Open {
		return
	}
	rank, own := map[bool]int{false: 1}, turn{t, c.due[t.ID]}
	at, _ := slices.BinarySearchFunc(c.queue, own, func(a, b turn) int {
		return cmp.Or(a.due.Compare(b.due), rank[a.task.Urgent]-rank[b.task.Urgent], cmp.Compare(a.task.ID, b.task.ID))
	})
	c.queue = slices.Insert(c.queue, at, own)
}

// next returns the open task whose turn it is, or nil. It keeps its turn until it changes or is put off.
func (c *Coordinator) next() *Task {
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		if first := c.queue[0]; c.tasks[first.task.ID] != first.task || !c.due[first.task.ID].Equal(first.due) {
			continue
		} else if time.Now().Before(first.due) {
			break
		}
		return c.queue[0].task
	}
	return nil
}
