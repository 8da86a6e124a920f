package edge

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
)

// reload reads a site's files again, and makes sure that a running controller could go on with them.
func reload(booted *site.Site) (*site.Site, error) {
	next, err := booted.Reload()
	if err == nil {
		err = errors.Join(next.CheckFiles(), next.Allows(next.Control.Mode))
	}
	if err == nil && (next.Name != booted.Name || next.StateDir != booted.StateDir || next.MQTT != booted.MQTT || next.Panel != booted.Panel || next.Simulated != booted.Simulated) {
		err = errors.New("a change of name, state_dir, simulated, [mqtt] or [panel] needs a restart")
	}
	if err != nil {
		return nil, fmt.Errorf("the old files stay in use, because %w", err)
	}
	return next, nil
}

func openBank(s *site.Site, observing bool) (*bank.Bank, error) {
	return bank.Open(bankConfigs(s, observing))
}

// bankConfigs returns a site's devices. For observing they have no outputs, so that no path to a write is left.
func bankConfigs(s *site.Site, observing bool) []bank.Config {
	configs := s.Bank()
	for d, config := range configs {
		if observing {
			configs[d] = config.ReadOnly()
			configs[d].Use = config.Use
		}
	}
	return configs
}

// swapsPolicy takes up a reload in which nothing but the policy or its certificate has changed, which need not wait for the run to end.
// It fills in the order that tells the decision function, or the request's refusal.
func (s *scanner) swapsPolicy(r *request, order *audit.Order) bool {
	next := r.next
	same := next.Policy == nil || s.site.Policy != nil && s.site.Policy.Hash == next.Policy.Hash && (s.site.Uncertified == nil) == (next.Uncertified == nil)
	if same || next.Effective != s.site.Effective || !bytes.Equal(next.Plant.Text, s.site.Plant.Text) {
		return false
	}
	if r.refusal = next.Allows(s.controller.Chosen); r.refusal != nil {
		return true
	}
	if r.new = next.Policy.Hash; s.site.Policy != nil {
		r.old = s.site.Policy.Hash
	}
	s.site, s.learned, s.next = next, next.NewPolicy(), nil
	if *order = (audit.Order{Kind: audit.PolicyOrder, Target: r.new}); next.Control.PolicyNeeds != nil {
		order.Value = 1
	}
	s.event(slog.LevelDebug, &audit.Event{
		Kind: audit.PolicyEvent, Old: r.old, New: r.new, Who: r.Who, Reason: r.Reason, Document: string(next.Policy.Text),
		Text: "the policy " + r.new + " takes over",
	})
	return true
}

// adopt begins to control a site, where the latch says that the previous controller left off.
func (s *scanner) adopt(next *site.Site, latch control.Latch) {
	s.site, s.controller, s.learned = next, control.New(next.Control), next.NewPolicy()
	s.failures = make([]failures, len(next.Devices))
	s.controller.Resume(latch)
	s.alarms.define(next)
	s.shown = shown{goodAt: make([]time.Duration, len(next.Inputs))}
	s.keeper.Retain(next.Retention)
	s.latch.keep(next, s.controller.Latch())
}

// connect takes the site's devices, for writing unless the mode is observe.
func (s *scanner) connect() (err error) {
	observing := s.controller.Chosen == audit.Observe
	if s.bank, err = s.open(s.site, observing); err != nil {
		return err
	}
	if s.options.Lockstep {
		s.bank.Lockstep(site.Period)
	}
	s.contacted, s.written, s.carried = make([]bool, len(s.site.Devices)), make([]bool, len(s.site.Devices)), 0
	s.writer.use(s.site, s.bank, observing)
	return nil
}

// rearrange takes up new files, and goes into or out of observe. Both wait until no run is under way.
func (s *scanner) rearrange() error {
	if s.controller.State.Active() || s.next == nil && s.writer.observing == (s.controller.Chosen == audit.Observe) {
		return nil
	}
	s.unconfirmed(s.writer.release(s.written))
	err := s.bank.Close()
	if s.bank, s.rearranged = nil, true; err != nil {
		return err
	}
	if next := s.next; next != nil {
		latch := s.controller.Latch()
		latch.Mode = storedLatch{SiteMode: s.site.Control.Mode, Latch: latch}.modeOn(next)
		request := func() string { return s.site.Control.Tags[s.site.Control.Request] }
		armed, tag := s.controller.Armed, request()
		s.next = nil
		s.adopt(next, latch)
		s.controller.Armed = armed && tag == request() // a PLC may just have been told that we are ready
		s.snapshot(s.controller.Save(), s.controller.Circuit, "")
		s.log(slog.LevelInfo, "the new files are in use", "mode", latch.Mode)
	}
	return s.connect()
}
