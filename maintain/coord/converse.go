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
	began := c.tasks[t.ID]
	talk := &Conversation{Method: c.Scheme.For(t.Step)}
	for _, name := range c.present() {
		w := c.workers[name]
		if name != t.Former && slices.Contains(w.skills, t.Skill) {
			talk.Workers = append(talk.Workers, name)
			talk.Costs = append(talk.Costs, w.cost)
		}
	}
	winner := talk.Method.Settle(len(talk.Workers), func(round cultural.Call) []cultural.Bid {
		return c.ask(ctx, &t, talk, round)
	})
	switch {
	case c.tasks[t.ID] != began: // a person has dealt with it meanwhile
	case ctx.Err() != nil: // the bids cannot have come
	case winner == cultural.Nobody:
		firstOffer := c.queue.remove(began).IsZero()
		c.stale = c.stale || firstOffer
		c.queue.add(began, time.Now().Add(retryAfter*c.Beat))
	default:
		talk.Winner = talk.Workers[winner]
		talk.Results = len(talk.Workers)
		t.State, t.Owner = Owned, talk.Winner
		if !c.store(&t, "", talk) {
			return
		}
		for _, name := range talk.Workers {
			c.sendRoster(ctx, name, message{Type: result, Task: &t})
		}
	}
}

// ask makes one call, and waits a beat or until all have bid.
// It notes what it learns of the costs, which are otherwise the listed ones.
func (c *Coordinator) ask(ctx context.Context, t *Task, talk *Conversation, round cultural.Call) []cultural.Bid {
	m := message{Type: call, Ref: rand.Text(), Task: t}
	waiting := map[string]int{} // by name: the number of an agent that has yet to bid
	if !math.IsInf(round.Price, 1) {
		m.Price = &round.Price
	}
	for agent, name := range talk.Workers {
		if round.Only == cultural.Everyone || round.Only == agent {
			waiting[name] = agent
			m.Held = len(c.of(name, Owned))
			c.send(ctx, toWorker+name, m)
			talk.Calls++
		}
	}
	var bids []cultural.Bid
	deadline := time.After(c.Beat)
	for more := true; more && len(waiting) > 0; {
		var answer message
		answer, more = c.listen(ctx, deadline)
		agent, called := waiting[answer.From]
		if called && answer.Type == bid && answer.Ref == m.Ref && answer.Cost >= 0 {
			delete(waiting, answer.From)
			bids = append(bids, cultural.Bid{Agent: agent, Cost: answer.Cost})
			talk.Costs[agent] = answer.Cost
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
