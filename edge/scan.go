package edge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/buslock"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/safety"
)

// policyBudget is the wall time after which a policy's proposal is too late to use.
const policyBudget = 250 * time.Millisecond

// scanner is what lasts from one scan to the next, outside the decision function.
type scanner struct {
	bank       *bank.Bank
	writer     *writer
	controller *control.Controller
	learned    policy.Policy
	*recorder

	contacted []bool       // by device: it has been read and written without an error
	written   []bool       // by device: it has taken a write
	carried   audit.Faults // found after one decision, so inputs of the next
}

func newScanner(s *site.Site, options Options, b *bank.Bank, j keeper) *scanner {
	return &scanner{
		bank: b, writer: newWriter(s, b), controller: control.New(s.Control), learned: s.NewPolicy(),
		recorder: newRecorder(s, options, j), contacted: make([]bool, len(s.Devices)), written: make([]bool, len(s.Devices)),
	}
}

// run scans until the context ends, or a device turns out not to be ours.
func (s *scanner) run(ctx context.Context) error {
	defer s.close()
	watchdog := safety.StartWatchdog(func() {
		err := errors.Join(s.writer.stall()...)
		s.options.Log.Error("the scan stalled, so the safe values were sent", "accepted", err == nil)
	})
	defer watchdog.Stop()

	s.snapshot(s.controller.Save(), s.controller.Circuit, false)
	clock := s.options.Clock
	if clock == nil {
		clock = &metronome{interval: time.Duration(float64(site.Period) / s.options.Speed)}
	}
	for {
		elapsed, late := clock.Wait(ctx)
		scan := &audit.Scan{Elapsed: elapsed, Late: late, Inputs: make([]fieldbus.Sample, len(s.site.Inputs))}
		if ctx.Err() != nil {
			scan.Faults = audit.ShuttingDown
			return s.scan(scan)
		}
		if err := s.scan(scan); err != nil {
			s.bank.Release(s.written) // whatever does not confirm is left to its watchdog
			s.deviceEvent(slog.LevelDebug, "the controller gave up: "+err.Error())
			return err
		}
		watchdog.Feed()
		s.bank.Retry()
	}
}

func (s *scanner) scan(scan *audit.Scan) error {
	began, shuttingDown, wasActive := time.Now(), scan.Faults&audit.ShuttingDown != 0, s.controller.State.Active()
	readErrs := make([]error, len(s.site.Devices))
	if !shuttingDown { // a shutdown does not wait for a read
		readErrs = s.bank.Read(scan.Inputs)
	}
	if err := s.foreign(readErrs); err != nil {
		return err
	}
	scan.Read = time.Since(began)
	scan.Faults |= s.carried | s.faults(readErrs, audit.ReadFailed)
	if s.writer.takeStall() {
		scan.Faults |= audit.Stalled
	}
	if s.keeper.Err() != nil {
		scan.Faults |= audit.JournalFailed
	}

	before := ""
	if !wasActive {
		before = s.controller.Save()
	}
	if o := s.controller.Sense(scan); o != nil {
		asked := time.Now()
		if control.Ask(s.learned, o, scan); time.Since(asked) > policyBudget {
			scan.Faults |= audit.PolicyFailed
		}
	}
	outputs := s.controller.Decide(scan)
	scan.Decide = time.Since(began) - scan.Read

	var writeErrs []error
	if shuttingDown {
		writeErrs = s.bank.Release(nil)
	} else {
		writeErrs = s.writer.write(outputs, s.controller.Status(scan), wasActive && scan.State == audit.Tripped)
	}
	s.carried = s.faults(writeErrs, audit.WriteFailed)
	scan.Write = time.Since(began) - scan.Read - scan.Decide

	s.advance(began, scan.Elapsed, s.bank.Simulated())
	if !wasActive && scan.State.Active() {
		s.snapshot(before, s.controller.Circuit, true)
	}
	s.record(scan, readErrs, writeErrs)
	for d := range s.contacted {
		s.contacted[d] = s.contacted[d] || readErrs[d] == nil && writeErrs[d] == nil
		s.written[d] = s.written[d] || writeErrs[d] == nil
	}
	return s.foreign(writeErrs)
}

// foreign returns an error if a device that has never worked belongs to another process or another site.
// Waiting for it would be wrong: the other controller's end would be this one's beginning.
func (s *scanner) foreign(errs []error) error {
	for d, err := range errs {
		notOurs := errors.Is(err, buslock.ErrBusy) || errors.Is(err, modbus.ErrWrongRail)
		if notOurs && !s.contacted[d] && !s.controller.State.Active() {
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
