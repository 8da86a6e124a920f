package coord

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"time"

	"github.com/flyball-control/flyball/maintain/cultural"
)

// converse looks for a task's owner among the workers that have its skill.
func (c *Coordinator) converse(ctx context.Context, t Task) {
	began, talk := c.tasks[t.ID], &Conversation{Method: c.Scheme.For(t.Step)}
	for _, name := range c.present() {
		if w := c.workers[name]; name != t.Former && slices.Contains(w.skills, t.Skill) {
			talk.Workers, talk.Costs = append(talk.Workers, name), append(talk.Costs, w.cost)
		}
	}
	winner := talk.Method.Settle(len(talk.Workers), func(round cultural.Call) []cultural.Bid { return c.ask(ctx, &t, talk, round) })
	switch {
	case c.tasks[t.ID] != began || ctx.Err() != nil: // a person has dealt with it meanwhile, or the bids cannot have come
	case winner == cultural.Nobody:
		c.stale = c.stale || c.due[t.ID].IsZero()
		c.due[t.ID] = time.Now().Add(retryAfter * c.Beat)
		c.enqueue(began)
	default:
		t.State, t.Owner, talk.Winner, talk.Results = Owned, talk.Workers[winner], talk.Workers[winner], len(talk.Workers)
		if !c.store(&t, "", talk) {
			return
		}
		for _, name := range talk.Workers {
			c.sendRoster(ctx, name, message{Type: result, Task: &t})
		}
	}
}

// ask makes one call, and waits a beat or until all have bid. It notes what it learns of the costs, which are otherwise the listed ones.
func (c *Coordinator) ask(ctx context.Context, t *Task, talk *Conversation, round cultural.Call) (bids []cultural.Bid) {
	m, waiting := message{Type: call, Ref: rand.Text(), Task: t}, map[string]int{}
	if !math.IsInf(round.Price, 1) {
		m.Price = &round.Price
	}
	for agent, name := range talk.Workers {
		if round.Only == cultural.Everyone || round.Only == agent {
			waiting[name], m.Held = agent, len(c.of(name, Owned))
			c.send(ctx, toWorker+name, m)
			talk.Calls++
		}
	}
	deadline := time.After(c.Beat)
	for more := true; more && len(waiting) > 0; {
		var answer message
		answer, more = c.listen(ctx, deadline)
		if agent, called := waiting[answer.From]; called && answer.Type == bid && answer.Ref == m.Ref && answer.Cost >= 0 {
			delete(waiting, answer.From)
			bids, talk.Costs[agent] = append(bids, cultural.Bid{Agent: agent, Cost: answer.Cost}), answer.Cost
		}
	}
	for _, agent := range waiting {
		if m.Price == nil {
			talk.Costs[agent] = cultural.Unable
		} else {
			talk.Costs[agent] = max(talk.Costs[agent], round.Price+1)
		}
	}
	talk.Bids += len(bids)
	return bids
}
