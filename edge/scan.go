package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ship"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/unixsock"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/safety"
)

// policyBudget is the wall time after which a policy's proposal is too late to use.
const policyBudget = 250 * time.Millisecond

const snapshotEvery = 24 * time.Hour

// scanner is what lasts from one scan to the next, outside the decision function.
type scanner struct {
	// Other goroutines use these.
	booted   *site.Site
	latch    *latchKeeper
	requests chan *request
	*panel.Feed
	scanned chan struct{} // holds a token when a scan has completed since one was last taken
	live    *ship.Live
	writer  writer

	open       func(s *site.Site, observing bool) (*bank.Bank, error)
	bank       *bank.Bank
	watchdog   stallWatchdog
	controller *control.Controller
	learned    policy.Policy
	alarms     annunciator
	monitors   *monitors
	shown      shown
	next       *site.Site // reloaded, and waiting for the run to end
	*recorder

	contacted  []bool        // by device: it has been read and written without an error
	written    []bool        // by device: it has taken a write
	rearranged bool          // the devices have been taken anew since the boot
	busDown    bool          // in the latest scan
	work       time.Duration // of the latest scan, apart from its buses
	carried    audit.Faults  // found after one decision, so inputs of the next
}

func newScanner(s *site.Site, options Options, j keeper, latch *latchKeeper, left control.Latch) *scanner {
	scanner := &scanner{
		booted: s, latch: latch, requests: make(chan *request, maxCommands), scanned: make(chan struct{}, 1),
		Feed: panel.NewFeed(), monitors: newMonitors(options.Lockstep), open: openBank,
		recorder: newRecorder(s, options, j),
	}
	scanner.alarms.recorder = scanner.recorder
	scanner.live = ship.NewLive(s.Name, scanner.published)
	scanner.adopt(s, left)
	return scanner
}

// run scans until the context ends, or a device turns out not to be ours.
func (s *scanner) run(ctx context.Context) (err error) {
	defer s.close()
	if err := s.connect(); err != nil {
		return err
	}
	defer func() {
		if s.bank != nil {
			err = errors.Join(err, s.bank.Close())
		}
	}()
	s.watchdog = s.startWatchdog()
	defer s.watchdog.Stop()

	s.greet(s.controller)
	s.snapshot(s.controller.Save(), s.controller.Circuit, "")
	clock := s.newClock()
	for next := s.blank(); ; {
		scan := next
		scan.Elapsed, scan.Late = clock.Wait(ctx)
		woke := time.Now()
		if ctx.Err() != nil {
			scan.Faults = audit.ShuttingDown
			return s.scan(scan)
		}
		if err := s.scan(scan); err != nil {
			s.writer.release(s.written) // whatever does not confirm is left to its watchdog
			s.deviceEvent(slog.LevelDebug, "the controller gave up: "+err.Error())
			return err
		}
		if !s.options.Lockstep { // whose clock does so, less often
			s.signOfLife()
		}
		next = s.blank()
		s.work = time.Since(woke) - scan.Read - scan.Write
		s.bank.Retry()
	}
}

func (s *scanner) newClock() Clock {
	switch {
	case s.options.Lockstep:
		return &lockstep{scanner: s}
	case s.options.Clock != nil:
		return s.options.Clock
	}
	return NewClock(s.options.Speed)
}

func (s *scanner) startWatchdog() stallWatchdog {
	if s.options.Lockstep {
		return noWatchdog{}
	}
	return safety.StartWatchdog(func() {
		err := errors.Join(s.writer.stall()...)
		s.options.Log.Error("the scan stalled, so any outputs were sent their safe values", "accepted", err == nil)
	})
}

// signOfLife has Options.Scanned called.
func (s *scanner) signOfLife() { signal(s.scanned) }

// signal leaves a token in a channel, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// blank returns the next scan's record. It is made and touched beforehand, which keeps the allocator and page faults from between a read and its write.
func (s *scanner) blank() *audit.Scan {
	inputs, movers := len(s.site.Inputs), len(s.site.Control.Plant.Movers)
	checked, speeds := make([]fieldbus.Quality, inputs), make([]float64, 2*movers)
	clear(checked)
	clear(speeds)
	return &audit.Scan{Inputs: make([]fieldbus.Sample, inputs), Checked: checked[:0], Proposal: speeds[:0:movers], Output: speeds[movers:movers]}
}

func (s *scanner) scan(scan *audit.Scan) error {
	began, shuttingDown, wasActive := time.Now(), scan.Faults&audit.ShuttingDown != 0, s.controller.State.Active()
	readErrs := make([]error, len(s.site.Devices))
	var requests []*request
	if !shuttingDown { // a shutdown does not wait for a read
		readErrs = s.bank.Read(scan.Inputs)
		requests = s.takeRequests(scan)
	}
	if err := s.foreign(readErrs); err != nil {
		return err
	}
	scan.Read = time.Since(began)
	diskErr := s.noteFaults(scan, readErrs)

	before := ""
	if s.controller.MayStart(scan) {
		before = s.controller.Save()
	}
	if o := s.controller.Sense(scan); o != nil {
		asked := time.Now()
		control.Ask(s.learned, o, scan)
		if !s.options.Lockstep && time.Since(asked) > policyBudget {
			scan.Faults |= audit.PolicyFailed
		}
	}
	outputs := s.controller.Decide(scan)
	s.latch.keep(s.site, s.controller.Latch())
	scan.Decide = time.Since(began) - scan.Read

	var writeErrs []error
	if shuttingDown {
		writeErrs = s.writer.release(nil)
	} else {
		s.shown.update(scan, s.controller.Belief.Model.Plant(), s.stamp.Plant+time.Duration(scan.Elapsed)*site.Period)
		status := told{s.controller.Status(scan), scan.State == audit.Running && s.controller.FlowsInBand(), s.alarms.sounding()}
		writeErrs = s.writer.write(outputs, status, wasActive && scan.State == audit.Tripped, s.watchdog.Starved())
	}
	if s.watchdog.Starved() { // in the write itself, where feeding it could still forestall the watchdog
		s.writer.stall()
	}
	s.watchdog.Feed()
	s.carried = s.faults(writeErrs, audit.WriteFailed)
	scan.Write = time.Since(began) - scan.Read - scan.Decide

	s.advance(began, scan.Elapsed, s.bank.Simulated())
	if !wasActive && scan.State.Active() {
		place, _ := s.controller.Place()
		s.snapshot(before, s.controller.Circuit, s.newRun(place.Wash))
	}
	deviceErrs := make([]error, len(readErrs))
	for d := range deviceErrs {
		deviceErrs[d] = cmp.Or(readErrs[d], writeErrs[d])
		s.contacted[d] = s.contacted[d] || deviceErrs[d] == nil
		s.written[d] = s.written[d] || writeErrs[d] == nil
	}
	if s.record(scan, deviceErrs); shuttingDown {
		return nil
	}
	if err := s.foreign(writeErrs); err != nil {
		return err
	}
	s.busDown = s.isBusDown(writeErrs)
	s.monitors.exchange(s.recorder, scan, s.controller.Belief.Model.Plant())
	return s.attend(&findings{scan, s.site, s.controller, deviceErrs, diskErr, s.keeper.Shortage(), s.backlog(), s.monitors.report.Load()}, requests)
}

// noteFaults completes the scan's faults, and returns what is wrong with the disk, if anything.
func (s *scanner) noteFaults(scan *audit.Scan, readErrs []error) error {
	scan.Faults |= s.carried | s.faults(readErrs, audit.ReadFailed)
	if starved := s.watchdog.Starved(); s.writer.takeStall() || starved {
		scan.Faults |= audit.Stalled
		s.watchdog.Feed() // the decision knows of this stall now
	}
	saved, latchErr := s.latch.state()
	if requested := scan.Inputs[s.site.Control.Request].Value != 0; !saved && (s.controller.State == audit.Starting || s.controller.Armed && requested) {
		scan.Faults |= audit.Unsaved
	}
	diskErr := cmp.Or(s.keeper.Err(), latchErr)
	if diskErr != nil {
		scan.Faults |= audit.JournalFailed
	}
	return diskErr
}

// attend does what people need of a scan once its outputs are out. An answer comes last, so that what it says is so.
func (s *scanner) attend(f *findings, requests []*request) error {
	// An acknowledgement is for what its sender could have seen, so it comes before this scan's alarms.
	for _, r := range requests {
		s.carryOut(r, f.Orders)
	}
	s.alarms.update(f)
	status := s.describe(f)
	status.Lockstep = s.options.Lockstep
	s.Post(status)
	s.live.Refresh()
	err := s.rearrange()
	// A journal is cut only at a snapshot, so one that sees no run needs them too.
	if s.stamp.Plant-s.snapshotAt >= snapshotEvery && !s.controller.State.Active() {
		s.snapshot(s.controller.Save(), s.controller.Circuit, "")
	}
	for _, r := range requests {
		r.answer <- panel.Answer{Text: r.done, Refused: r.refusal != nil}
	}
	return err
}

// foreign returns an error if a device that has never worked since the boot belongs to another process or another site.
// Waiting for it would be wrong: the other controller's end would be this one's beginning.
func (s *scanner) foreign(errs []error) error {
	for d, err := range errs {
		notOurs := errors.Is(err, unixsock.ErrLocked) || errors.Is(err, modbus.ErrWrongRail)
		if notOurs && !s.contacted[d] && !s.rearranged && !s.controller.State.Active() {
			return fmt.Errorf("%s: %w", s.site.Devices[d].Name, err)
		}
	}
	return nil
}

// faults returns what the devices' errors in a read or a write mean to the decision function.
// A device that a run can do without, and a read that lost only some tags, show in the samples' quality alone.
func (s *scanner) faults(errs []error, failed audit.Faults) (faults audit.Faults) {
	for d, err := range errs {
		device := &s.site.Devices[d]
		if device.Moves && errors.Is(err, fieldbus.ErrOutputsDropped) {
			faults |= audit.OutputsDropped
		}
		if err != nil && device.Use == bank.Needed && (failed == audit.WriteFailed || s.bank.Mute(d)) {
			faults |= failed
		}
	}
	return faults
}
