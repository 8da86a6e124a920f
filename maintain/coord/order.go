package coord

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/flyball-control/flyball/internal/uplink"
)

// Verb is what a person wants of a task.
type Verb string

// The verbs.
const (
	Add      Verb = "add"
	Complete Verb = "complete"
	Replan   Verb = "replan"
)

// Order is a person's request to the coordinator.
type Order struct {
	Verb   Verb   `json:"verb"`
	Task   int64  `json:"task,omitempty"`
	Skill  string `json:"skill,omitempty"`
	Urgent bool   `json:"urgent,omitempty"`
	Force  bool   `json:"force,omitempty"` // a replan does not wait for the owner to hear of it
	Text   string `json:"text"`            // of a new task, or the reason
	Who    string `json:"who"`
}

func (c *Coordinator) obey(ctx context.Context, m message) {
	answer := message{Type: reply}
	t, err := c.apply(*m.Order, "order "+m.Ref)
	answer.Task = t
	if err != nil {
		answer.Refused = err.Error()
	} else {
		c.publishBoard(ctx)
	}
	c.send(ctx, toAsker+m.Ref, answer)
}

func (c *Coordinator) apply(o Order, cause string) (*Task, error) {
	had := c.effectOf(cause)
	switch {
	case had != nil:
		return had, nil
	case len(o.Text) > MaxText || len(o.Who)+len(o.Skill) > MaxText:
		return nil, fmt.Errorf("a text may have %d bytes; shorten it", MaxText)
	case o.Verb == Add && (plainSkill(o.Skill) == "" || o.Text == ""):
		return nil, errors.New("a task needs a skill and a text")
	case o.Verb == Add:
		t := Task{Skill: o.Skill, Text: o.Text, Urgent: o.Urgent, Step: maintenanceStep, Note: "added by " + o.Who}
		return c.raise(t, cause)
	case o.Verb != Complete && o.Verb != Replan:
		return nil, fmt.Errorf("%q is not an order; use add, complete or replan", o.Verb)
	case c.tasks[o.Task] == nil:
		return nil, fmt.Errorf("task %d is done, or never was; see flyball coord tasks", o.Task)
	}
	t := *c.tasks[o.Task]
	if o.Verb == Complete {
		t.State = Done
		t.Note = "completed by " + o.Who
	} else {
		t.State = Releasing
		t.Note = "replanned by " + o.Who
		t.Step = replanningStep
		t.Former = t.Owner
		if o.Force || t.Owner == "" {
			t.State, t.Owner = Open, ""
		}
	}
	if o.Text != "" {
		t.Note += ": " + o.Text
	}
	if !c.store(&t, cause, nil) {
		return nil, errors.New("the coordinator cannot write its file")
	}
	return &t, nil
}

// Give repeats an order until the coordinator answers, and returns the task as it then is. It has its effect once.
func (g Group) Give(ctx context.Context, o Order) (*Task, error) {
	ref := rand.Text()
	answer, err := exchange[message](ctx, g, toAsker+ref, &message{Type: order, Ref: ref, Order: &o})
	if err == nil && answer.Task == nil {
		err = errors.New(answer.Refused)
	}
	return answer.Task, err
}

// Board returns what the coordinator last published, even if it is no longer there.
func (g Group) Board(ctx context.Context) (Board, error) {
	return exchange[Board](ctx, g, boardLeaf, nil)
}

// exchange waits for one message, and meanwhile repeats any question.
func exchange[T any](ctx context.Context, g Group, leaf string, question *message) (answer T, err error) {
	if err := g.check(); err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, max(retryAfter*g.Beat, 5*time.Second))
	defer cancel()
	err = fmt.Errorf("no coordinator of the group %s answers; start one with flyball coord agent coordinator", g.Name)
	client := uplink.Client{Broker: g.Broker, Topics: []string{g.topic(leaf)}, Log: g.Log}
	client.Failed = func(why error) {
		err = why
		cancel()
	}
	uplink.Keep(ctx, client, func(ctx context.Context, conn *uplink.Conn) error {
		for ctx.Err() == nil {
			if question != nil {
				_ = conn.Publish(ctx, g.topic(toCoordinator), question) // it is repeated
			}
			select {
			case m := <-conn.Inbox():
				answer, err = decode[T](m.Payload()), nil
				cancel()
			case <-time.After(g.Beat):
			case <-ctx.Done():
			}
		}
		return context.Cause(ctx)
	})
	return answer, err
}
