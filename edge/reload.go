package edge

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
)

// reload reads a site's files again, and makes sure that a running controller could go on with them.
func reload(booted *site.Site) (*site.Site, error) {
	next, err := booted.Reload()
	if err == nil {
		err = next.CheckFiles()
	}
	if err == nil && (next.Name != booted.Name || next.StateDir != booted.StateDir || next.MQTT != booted.MQTT || next.Simulated != booted.Simulated) {
		err = errors.New("a change of name, state_dir, simulated or mqtt.url needs a restart")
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

// adopt begins to control a site, where the latch says that the previous controller left off.
func (s *scanner) adopt(next *site.Site, latch control.Latch) {
	s.site, s.controller, s.learned = next, control.New(next.Control), next.NewPolicy()
	s.failures = make([]failures, len(next.Devices))
	s.controller.Resume(latch)
	s.alarms.define(next)
	s.latch.keep(next, s.controller.Latch())
}

// connect takes the site's devices, for writing unless the mode is observe.
func (s *scanner) connect() (err error) {
	observing := s.controller.Chosen == audit.Observe
	if s.bank, err = s.open(s.site, observing); err != nil {
		return err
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
		s.snapshot(s.controller.Save(), s.controller.Circuit, false)
		s.log(slog.LevelInfo, "the new files are in use", "mode", latch.Mode)
	}
	return s.connect()
}
