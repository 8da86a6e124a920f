package edge

import (
	"context"
	"errors"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/safety"
)

// policyBudget is the wall time after which a policy's proposal is too late to use.
const policyBudget = 250 * time.Millisecond

// device is the coupler. Each call ends within about its timeout, and calls may overlap.
type device interface {
	Read(samples []fieldbus.Sample) error
	Write(values []float64) error
	// WriteSafe also tries what Write will not, such as sending to a device that does not answer.
	WriteSafe() error
}

// scanner is what lasts from one scan to the next, outside the decision function.
type scanner struct {
	device     device
	writer     *writer
	controller *control.Controller
	learned    policy.Policy
	*recorder

	inputs    int
	contacted bool           // the device has answered
	written   safety.Outputs // the latest that the device accepted
	carried   audit.Faults   // found after one decision, so inputs of the next
}

func newScanner(s *site.Site, options Options, d device, j keeper) *scanner {
	return &scanner{
		device: d, writer: &writer{device: d, wiring: s.Outputs, values: make([]float64, len(s.Device.Outputs))},
		controller: control.New(s.Control), learned: s.NewPolicy(),
		recorder: newRecorder(s, options, j), inputs: len(s.Inputs),
	}
}

// run scans until the context ends, or the device turns out not to be ours.
func (s *scanner) run(ctx context.Context) error {
	defer s.close()
	watchdog := safety.StartWatchdog(func() {
		err := s.writer.stall()
		s.options.Log.Error("the scan stalled, so the safe values were sent", "accepted", err == nil)
	})
	defer watchdog.Stop()

	s.snapshot(s.controller.Save(), false)
	clock := s.options.Clock
	if clock == nil {
		clock = &metronome{interval: time.Duration(float64(site.Period) / s.options.Speed)}
	}
	for {
		elapsed, late := clock.Wait(ctx)
		scan := &audit.Scan{Elapsed: elapsed, Late: late, Inputs: make([]fieldbus.Sample, s.inputs)}
		if ctx.Err() != nil {
			scan.Faults = audit.ShuttingDown
			return s.scan(scan)
		}
		if err := s.scan(scan); err != nil {
			return err
		}
		watchdog.Feed()
	}
}

func (s *scanner) scan(scan *audit.Scan) error {
	began := time.Now()
	var readErr error
	if scan.Faults&audit.ShuttingDown == 0 { // a shutdown does not wait for a read
		readErr = s.device.Read(scan.Inputs)
		if !s.contacted && (errors.Is(readErr, modbus.ErrLineBusy) || errors.Is(readErr, modbus.ErrWrongRail)) {
			return readErr
		}
		s.contacted = s.contacted || readErr == nil
	}
	scan.Read = time.Since(began)
	scan.Faults |= s.carried | faults(readErr, audit.ReadFailed)
	if s.writer.takeStall() {
		scan.Faults |= audit.Stalled
	}
	if s.keeper.Err() != nil {
		scan.Faults |= audit.JournalFailed
	}

	wasActive, before := s.controller.State.Active(), ""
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

	var writeErr error
	switch {
	case scan.Faults&audit.ShuttingDown != 0 || wasActive && scan.State == audit.Tripped:
		writeErr = s.device.WriteSafe()
	case readErr != nil && outputs == s.written:
		// With nothing new to say to a device that has just failed, a second timeout would only cost the next scan.
	default:
		writeErr = s.writer.write(outputs)
	}
	if writeErr == nil {
		s.written = outputs
	}
	s.carried = faults(writeErr, audit.WriteFailed)
	scan.Write = time.Since(began) - scan.Read - scan.Decide

	s.advance(began, scan.Elapsed, scan.Faults&(audit.ReadFailed|audit.ShuttingDown) == 0)
	if !wasActive && scan.State.Active() {
		s.snapshot(before, true)
	}
	s.record(scan, readErr, writeErr)
	return nil
}

// faults returns what a failed read or write means to the decision function.
func faults(err error, failed audit.Faults) audit.Faults {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, fieldbus.ErrOutputsDropped):
		return failed | audit.OutputsDropped
	}
	return failed
}
