package coord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/internal/uplink"
)

// Worker is a crew or a standby circuit.
type Worker struct {
	Group
	Name     string
	Skills   []string
	Calendar Calendar
	Standby  bool    // it takes one task at a time, and only if it can start now
	Cost     float64 // of a task, before waiting, which adds 1 for each hour
	Hours    float64 // that each task it owns keeps it busy
	// Changed is given the tasks that it owns, at first and whenever they may have changed.
	Changed func([]Task)

	coordinator string
	revision    int64
}

// quote returns what a task would cost now, and false if the worker cannot take it.
func (w *Worker) quote(task *Task, held int, now time.Time) (float64, bool) {
	wait, ok := w.Calendar.Wait(now)
	if !ok || wait > 0 && (task.Urgent || w.Standby) || w.Standby && held > 0 {
		return 0, false
	}
	return w.Cost + wait.Hours() + w.Hours*float64(held), true
}

// Run takes part in the group until ctx ends.
func (w *Worker) Run(ctx context.Context) error {
	switch {
	case audit.CheckName(w.Name) != nil:
		return fmt.Errorf("%q cannot name an agent: %s", w.Name, nameRule)
	case len(w.Skills) == 0:
		return errors.New("say what it can do, as in --skills worn,leaking,wash")
	case !validCost(w.Cost) || !validCost(w.Hours):
		return errors.New("its cost and hours must be from 0 to a million")
	}
	for k, skill := range w.Skills {
		w.Skills[k] = plainSkill(skill)
	}
	if err := w.check(); err != nil {
		return err
	}
	uplink.Keep(ctx, uplink.Client{Broker: w.Broker, Topics: []string{w.topic(toWorker + w.Name)}, Log: w.Log}, w.serve)
	return nil
}

func validCost(cost float64) bool   { return cost >= 0 && cost <= 1e6 }
func plainSkill(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func (w *Worker) serve(ctx context.Context, conn *uplink.Conn) error {
	send := func(m message) error {
		m.From = w.Name
		return conn.Publish(ctx, w.topic(toCoordinator), m)
	}
	greet := func() error {
		return send(message{
			Type: hello, Skills: w.Skills, Cost: w.Cost, Coordinator: w.coordinator, Revision: w.revision,
		})
	}
	tick := time.NewTicker(helloEvery * w.Beat)
	defer tick.Stop()
	err := greet()
	for err == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
			err = greet()
		case received := <-conn.Inbox():
			m := decode[message](received.Payload())
			switch {
			case m.Type == call && m.Task != nil:
				if cost, ok := w.quote(m.Task, m.Held, time.Now()); ok && (m.Price == nil || cost <= *m.Price) {
					err = send(message{Type: bid, Ref: m.Ref, Cost: cost})
				}
			case (m.Type == roster || m.Type == result) && (m.Coordinator != w.coordinator || m.Revision > w.revision):
				w.coordinator, w.revision = m.Coordinator, m.Revision
				w.Changed(m.Yours)
			}
		}
	}
	return err
}

// Holdings remembers a worker's tasks from one call of its Changed to the next.
type Holdings struct{ tasks []Task }

// Update takes the tasks that the worker owns, and returns how they differ from the last ones.
func (h *Holdings) Update(tasks []Task) (gained, lost []Task) {
	gained, lost = except(tasks, h.tasks), except(h.tasks, tasks)
	h.tasks = tasks
	return gained, lost
}

// except returns the tasks that are not among some others.
func except(tasks, others []Task) (rest []Task) {
	for _, t := range tasks {
		if !slices.ContainsFunc(others, func(other Task) bool { return other.ID == t.ID }) {
			rest = append(rest, t)
		}
	}
	return rest
}
