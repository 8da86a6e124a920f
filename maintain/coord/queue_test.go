package coord

import (
	"slices"
	"testing"
	"time"
)

func TestQueueTakesNewAndUrgentTasksFirst(t *testing.T) {
	now := time.Unix(1000, 0)
	var q queue
	q.add(&Task{ID: 1, State: Open, Urgent: true}, now.Add(time.Second))
	q.add(&Task{ID: 2, State: Open, Urgent: true}, now)
	q.add(&Task{ID: 3, State: Open}, time.Time{})
	q.add(&Task{ID: 4, State: Open, Urgent: true}, time.Time{})
	q.add(&Task{ID: 5, State: Owned, Urgent: true}, time.Time{})
	offered := q.offered()
	if len(offered) != 2 || !offered[1] || !offered[2] {
		t.Errorf("offered: %v, want 1 and 2", offered)
	}
	var order []int64
	for task := q.next(now); task != nil; task = q.next(now) {
		order = append(order, task.ID)
		q.remove(task)
	}
	if !slices.Equal(order, []int64{4, 3, 2}) || len(q) != 1 {
		t.Errorf("took %v and left %d; want 4, 3 and 2, and the one that is not due left", order, len(q))
	}
}
