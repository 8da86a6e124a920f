package coord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/gofrs/flock"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/verdict"
	"github.com/flyball-control/flyball/internal/uplink"
	"github.com/flyball-control/flyball/maintain/cultural"
)

// Coordinator makes tasks and finds their owners.
type Coordinator struct {
	Group
	Path        string // of its file
	Scheme      cultural.Scheme
	Controllers []string // whose findings and runs are its business; none means all
	Archive     string   // may be empty
	Urgent      []string // the skills whose tasks are urgent

	book    *book
	booted  int64           // the revision at that time
	tasks   map[int64]*Task // those that are not done
	due     map[int64]time.Time
	queue   []turn
	cursors map[string]verdict.Cursor // by history; only the reader of the archive uses it
	workers map[string]*member
	changed map[string]int64 // by worker: the revision at which its tasks last changed
	fail    context.CancelCauseFunc

	// Of one connection:
	conn   *uplink.Conn
	tick   *time.Ticker
	beats  int
	stale  bool // the board is behind
	failed chan survey
}

type member struct {
	skills []string
	cost   float64
	heard  time.Time
}

// Run coordinates until ctx ends, its file fails, or it meets an older coordinator of the group.
func (c *Coordinator) Run(parent context.Context) (err error) {
	if err := errors.Join(c.check(), c.checkSources()); err != nil {
		return err
	}
	lock := flock.New(c.Path + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, fmt.Errorf("another coordinator has %s; stop that one first", c.Path))
	}
	defer lock.Close()
	if c.book, err = openBook(c.Path, "rwc"); err != nil {
		return err
	}
	defer c.book.db.Close()
	unfinished, err := rows[*Task](c.book, `SELECT task FROM tasks WHERE state IN (?, ?, ?)`, Open, Owned, Releasing)
	if err != nil {
		return err
	}
	c.booted, c.tasks, c.due, c.workers, c.changed = c.book.revision, map[int64]*Task{}, map[int64]time.Time{}, map[string]*member{}, map[string]int64{}
	c.queue, c.cursors = nil, map[string]verdict.Cursor{}
	for _, t := range unfinished {
		c.tasks[t.ID] = t
		c.enqueue(t)
	}
	ctx, fail := context.WithCancelCause(parent)
	c.fail, c.failed = fail, make(chan survey)
	stopped := c.followArchive(ctx)
	topics := append(c.findingTopics(), c.topic(toCoordinator), c.topic(boardLeaf))
	uplink.Keep(ctx, uplink.Client{Broker: c.Broker, Topics: topics, Log: c.Log}, c.serve)
	if <-stopped; parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func (c *Coordinator) serve(ctx context.Context, conn *uplink.Conn) error {
	c.conn, c.tick, c.beats, c.stale = conn, time.NewTicker(c.Beat), 0, true
	defer c.tick.Stop()
	for ctx.Err() == nil {
		// It first listens for long enough to hear the workers, and any other coordinator.
		if t := c.next(); t != nil && c.beats > 2*helloEvery {
			c.converse(ctx, *t)
		} else {
			c.listen(ctx, nil)
		}
	}
	return context.Cause(ctx)
}

// listen deals with one thing that happens. It returns a message that is for the caller, and false once a deadline has come.
func (c *Coordinator) listen(ctx context.Context, deadline <-chan time.Time) (message, bool) {
	select {
	case <-ctx.Done():
		return message{}, false
	case <-deadline:
		return message{}, false
	case found := <-c.failed:
		c.takeSurvey(found)
	case <-c.tick.C:
		if c.beats++; c.stale || c.beats%retryAfter == 0 {
			c.publishBoard(ctx)
		}
		if conn := c.conn; c.beats%surveyEvery == 0 {
			go conn.Subscribe(ctx, c.findingTopics()...) //nolint:errcheck // The next survey tries again.
		}
	case received := <-c.conn.Inbox():
		return c.receive(ctx, received), true
	}
	return message{}, true
}

func (c *Coordinator) receive(ctx context.Context, received mqtt.Message) (m message) {
	switch received.Topic() {
	case c.topic(boardLeaf):
		if other := decode[Board](received.Payload()).Coordinator; !received.Retained() && other != "" && other != c.book.id {
			if c.stale = true; other < c.book.id {
				c.fail(fmt.Errorf("the group %s has a coordinator with an older file; stop that one, or choose another --group", c.Name))
			}
		}
	case c.topic(toCoordinator):
		switch m = decode[message](received.Payload()); {
		case m.Type == hello && audit.CheckName(m.From) == nil && validCost(m.Cost):
			c.greet(ctx, m)
		case m.Type == order && m.Order != nil && audit.CheckName(m.Ref) == nil && !received.Retained():
			c.obey(ctx, m)
		}
	default:
		c.takeFindings(uplink.ControllerOf(received.Topic()), received.Payload())
	}
	return m
}

// send gives up on a message that cannot go, since that is just another loss.
func (c *Coordinator) send(ctx context.Context, leaf string, m message) {
	_ = c.conn.Publish(ctx, c.topic(leaf), m)
}

func (c *Coordinator) greet(ctx context.Context, m message) {
	if c.workers[m.From] == nil && len(c.present()) >= cultural.MaxAgents {
		c.Log.Error("the group is full; split it with --group", "left out", m.From, "limit", cultural.MaxAgents)
		return
	}
	c.stale = c.stale || c.workers[m.From] == nil
	c.workers[m.From] = &member{m.Skills, m.Cost, time.Now()}
	if m.Coordinator != c.book.id || m.Revision < max(c.booted, c.changed[m.From]) {
		c.sendRoster(ctx, m.From, message{Type: roster})
		return
	}
	for _, t := range c.of(m.From, Releasing) {
		t.State, t.Owner = Open, ""
		c.store(&t, "", nil)
	}
}

func (c *Coordinator) sendRoster(ctx context.Context, worker string, m message) {
	m.Coordinator, m.Revision, m.Yours = c.book.id, c.book.revision, c.of(worker, Owned)
	c.send(ctx, toWorker+worker, m)
}

// of returns copies of a worker's tasks in one state.
func (c *Coordinator) of(worker string, state State) (tasks []Task) {
	for _, t := range c.tasks {
		if t.Owner == worker && t.State == state {
			tasks = append(tasks, *t)
		}
	}
	slices.SortFunc(tasks, byID)
	return tasks
}

func byID(a, b Task) int { return cmp.Compare(a.ID, b.ID) }

// present returns the workers that have been heard of late, in the order of the plan: by their listed costs.
func (c *Coordinator) present() []string {
	maps.DeleteFunc(c.workers, func(_ string, w *member) bool { return time.Since(w.heard) > absentAfter*c.Beat })
	return slices.SortedFunc(maps.Keys(c.workers), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.workers[a].cost, c.workers[b].cost), strings.Compare(a, b))
	})
}

// store makes a change count, or else ends the coordinator and returns false.
func (c *Coordinator) store(t *Task, cause string, talk *Conversation) bool {
	if err := c.book.put(t, cause, talk); err != nil {
		c.fail(fmt.Errorf("%s: %w", c.Path, err))
		return false
	}
	if was := c.tasks[t.ID]; was != nil {
		c.changed[was.Owner] = c.book.revision
	}
	c.tasks[t.ID], c.changed[t.Owner], c.stale = t, c.book.revision, true
	if delete(c.due, t.ID); t.State == Done {
		delete(c.tasks, t.ID)
	}
	c.enqueue(t)
	c.Log.Info("task", "id", t.ID, "state", t.State, "owner", t.Owner, "text", t.Text)
	return true
}

// publishBoard also says which urgent tasks nobody has taken, or have an owner that has gone silent.
func (c *Coordinator) publishBoard(ctx context.Context) {
	done, err := rows[Task](c.book, `SELECT task FROM tasks WHERE state = ? ORDER BY revision DESC LIMIT 100`, Done)
	if err != nil {
		c.fail(fmt.Errorf("%s: %w", c.Path, err))
		return
	}
	board, alarms := Board{c.book.id, time.Now().UTC(), append([]Task{}, done...), append([]string{}, c.present()...)}, []Alarm{}
	for _, t := range c.tasks {
		board.Tasks = append(board.Tasks, *t)
	}
	slices.SortFunc(board.Tasks, byID)
	for _, t := range board.Tasks {
		switch {
		case !t.Urgent || t.State == Done:
		case t.State == Open && !c.due[t.ID].IsZero():
			alarms = append(alarms, Alarm{t.ID, "nobody can take it: " + t.Text})
		case t.State != Open && c.workers[t.Owner] == nil:
			alarms = append(alarms, Alarm{t.ID, t.Owner + " has it, and is not heard from: " + t.Text})
		}
	}
	// Until everyone has been heard and asked, the alarms that the broker retains are the better guess.
	if err = c.conn.Retain(ctx, c.topic(boardLeaf), board); c.beats > absentAfter {
		err = errors.Join(err, c.conn.Retain(ctx, c.topic(alarmsLeaf), alarms))
	}
	c.stale = err != nil
}
