package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/alarm"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/registry"
)

// maxCommands is the most commands that one scan takes. Any more wait for the next.
const maxCommands = 16

// request is a command on its way through a scan.
type request struct {
	panel.Command
	ctx     context.Context
	next    *site.Site // of a reload
	refusal error
	answer  chan panel.Answer

	order    int // its place among the scan's orders, if it is one
	old, new string
	done     string
}

// Command has the next scan carry a command out and record it.
func (s *scanner) Command(ctx context.Context, c panel.Command) panel.Answer {
	r := &request{Command: c, ctx: ctx}
	switch c.Action {
	case panel.Reload:
		r.next, r.refusal = reload(s.booted)
	case panel.Activate:
		return s.activate(ctx, c)
	case panel.Switch, panel.Fault:
		return panel.Answer{Text: "only a simulator takes the action " + string(c.Action), Refused: true}
	}
	return s.submit(r)
}

func (s *scanner) submit(r *request) panel.Answer {
	ctx := r.ctx
	r.order, r.answer = -1, make(chan panel.Answer, 1)
	silent := panel.Answer{Text: "no scan has taken the command, so the controller is stalled or ending", Refused: true}
	select {
	case s.requests <- r:
	case <-ctx.Done():
		return silent
	}
	select {
	case answer := <-r.answer:
		if r.Action == panel.Stop || answer.Refused {
			return answer
		}
		// A mode or a reset that a restart would undo has not yet been given.
		if err := s.latch.sync(ctx); err != nil {
			answer.Text += ", but " + err.Error()
		}
		return answer
	case <-ctx.Done():
		return silent
	}
}

// takeRequests turns the commands that are waiting into the scan's orders, where they concern the decision function.
func (s *scanner) takeRequests(scan *audit.Scan) (taken []*request) {
	for range len(s.requests) {
		r := <-s.requests
		if r.ctx.Err() != nil && r.Action != panel.Stop { // its sender has been told that it failed
			continue
		}
		taken = append(taken, r)
		order := audit.Order{Kind: audit.OrderKind(r.Action)}
		switch r.Action {
		case panel.Stop, panel.Reset:
			r.Target, r.old = "", string(s.controller.State)
		case panel.Mode:
			order.Target, r.old, r.new = strings.ToLower(r.Target), string(s.controller.Mode), strings.ToLower(r.Target)
			if err := s.site.Allows(audit.Mode(order.Target)); err != nil {
				r.refusal = fmt.Errorf("%w; the controller learns of new files from flyball reload", err)
			}
		case panel.Move:
			r.refusal = s.takeMove(r)
			order.Target = r.Target
			order.Value = r.Value
		case panel.Reload:
			if r.refusal != nil || !s.swapsPolicy(r, &order) {
				continue
			}
		default:
			continue
		}
		if r.refusal == nil {
			r.order, scan.Orders = len(scan.Orders), append(scan.Orders, order)
		}
	}
	return taken
}

// takeMove turns a move's speed into a fraction, and notes the old and the new. What else is wrong with it
// is for the decision function to say.
func (s *scanner) takeMove(r *request) error {
	p := s.site.Control.Plant
	i := p.Mover(r.Target)
	r.new = fmt.Sprint(r.Value)
	if i == plant.Outside {
		return nil
	}
	r.old = fmt.Sprint(s.controller.Asked(i))
	if r.Unit == "" {
		return nil
	}
	g := p.ShownSpeed(i)
	switch {
	case r.Unit == "%":
		g = plant.Gauge{Unit: "%", Size: 0.01}
	case g.Unit == "":
		return fmt.Errorf("the plant file gives %s no speeds in %s; give a fraction of full speed, or %%",
			r.Target, r.Unit)
	case !strings.EqualFold(r.Unit, g.Unit):
		return fmt.Errorf("the plant file has speeds in %s, not %q; use that, or %%", g.Unit, r.Unit)
	}
	full := g.Round(1)
	if r.Value < 0 || r.Value > full {
		return fmt.Errorf("%v %s is no speed; give from 0 to %s", r.Value, g.Unit, g.Format(1))
	}
	r.Value /= full
	r.new = fmt.Sprint(r.Value)
	return nil
}

// carryOut finishes a request after its scan, and records it.
func (s *scanner) carryOut(r *request, orders []audit.Order) {
	if r.Action == panel.Session {
		s.event(slog.LevelInfo, &audit.Event{Kind: audit.ActionEvent, Subject: string(r.Action), Who: r.Who, Text: r.Who + ": " + r.Target})
		return
	}
	if r.order >= 0 && orders[r.order].Refusal != "" {
		r.refusal = errors.New(orders[r.order].Refusal)
	}
	if r.refusal == nil {
		r.done, r.refusal = s.outcome(r)
	}
	subject, level := strings.TrimSpace(string(r.Action)+" "+r.Target), slog.LevelInfo
	if r.refusal != nil {
		r.done, r.new, level = subject+" was refused: "+r.refusal.Error(), r.old, slog.LevelWarn
	}
	s.event(level, &audit.Event{
		Kind: audit.ActionEvent, Subject: subject, Old: r.old, New: r.new, Who: r.Who, Reason: r.Reason,
		Text: fmt.Sprintf("%s by %s: %s; reason: %s", r.Action, r.Who, r.done, cmp.Or(r.Reason, "none given")),
	})
}

// outcome does what is left of a request that has not been refused, and says what came of it.
func (s *scanner) outcome(r *request) (string, error) {
	switch state := s.controller.State; r.Action {
	case panel.Stop:
		r.new = string(state)
		return "the controller is " + r.new, nil
	case panel.Reset:
		r.new = string(state)
		switch {
		case r.old == string(audit.Tripped):
			return "the trip is reset; a run needs the run request to go off and come on", nil
		case len(s.site.Control.Plant.Groups) > 0:
			return "there is no trip to reset; any pump that was taken out is back in service", nil
		}
		return "there is no trip to reset", nil
	case panel.Mode:
		return "the mode is " + r.new, nil
	case panel.Move:
		p := s.site.Control.Plant
		speed := p.ShownSpeed(p.Mover(r.Target)).Format(r.Value)
		return fmt.Sprintf("%s is asked for %s, which the projector may limit", r.Target, speed), nil
	case panel.Ack:
		names, err := s.alarms.acknowledge(r.Target)
		return "acknowledged " + cmp.Or(strings.Join(names, ", "), "nothing, since no alarm was waiting for it"), err
	case panel.Shelve:
		d := time.Duration(min(r.Value, 2*alarm.LongestShelving.Seconds()) * float64(time.Second))
		if r.new = d.String(); d == 0 {
			return r.Target + " is not shelved", s.alarms.shelve(r.Target, 0)
		}
		return r.Target + " is shelved for " + r.new, s.alarms.shelve(r.Target, d)
	}
	if r.order >= 0 {
		return "the policy " + registry.Short(r.new) + " is in use", nil
	}
	if s.next = r.next; s.controller.State.Active() {
		return "the new files are good, and take effect when this run has ended", nil
	}
	return "the new files are in use", nil
}
