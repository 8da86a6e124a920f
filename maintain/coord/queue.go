package coord

import (
	"cmp"
	"slices"
	"time"
)

// turn is an open task's place in the queue.
type turn struct {
	task *Task
	due  time.Time // zero for a task that has not been offered
}

// queue has one turn for each open task. New ones come first, and among those the urgent.
type queue []turn

func compareTurns(a, b turn) int {
	rank := func(t *Task) int {
		if t.Urgent {
			return 0
		}
		return 1
	}
	return cmp.Or(a.due.Compare(b.due), rank(a.task)-rank(b.task), cmp.Compare(a.task.ID, b.task.ID))
}

// add gives a task its turn, if it is open. It must not have one.
func (q *queue) add(t *Task, due time.Time) {
	if t.State != Open {
		return
	}
	own := turn{t, due}
	at, _ := slices.BinarySearchFunc(*q, own, compareTurns)
	*q = slices.Insert(*q, at, own)
}

// remove takes away a task's turn, if it has one, and returns when that was due.
func (q *queue) remove(t *Task) (due time.Time) {
	at := slices.IndexFunc(*q, func(one turn) bool { return one.task == t })
	if at < 0 {
		return time.Time{}
	}
	due = (*q)[at].due
	*q = slices.Delete(*q, at, at+1)
	return due
}

// next returns the task whose turn it is, or nil. It keeps its turn until it is removed.
func (q *queue) next(now time.Time) *Task {
	if len(*q) == 0 || now.Before((*q)[0].due) {
		return nil
	}
	return (*q)[0].task
}

// offered returns the IDs of the tasks that have been offered, and that nobody took.
func (q *queue) offered() map[int64]bool {
	ids := map[int64]bool{}
	for _, one := range *q {
		if !one.due.IsZero() {
			ids[one.task.ID] = true
		}
	}
	return ids
}
