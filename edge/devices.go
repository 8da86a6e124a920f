package edge

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/unixsock"
)

// devices is the scan's side of the fieldbus: it holds the buses, and knows how each device has fared.
type devices struct {
	open     func(configs []bank.Config) (*bank.Bank, error)
	lockstep bool

	list      []site.Device
	bank      *bank.Bank // nil while they are not held
	writer    writer     // which the stall watchdog uses too
	observing bool       // the bank has no outputs

	contacted   []bool       // by device: it has been read and written without an error
	written     []bool       // by device: it has taken a write
	reconnected bool         // they have been let go at least once since the boot
	busDown     bool         // in the latest scan
	writeFaults audit.Faults // found after one decision, so inputs of the next
}

// connect takes a site's devices. For observing they have no outputs, so that no path to a write is left.
func (d *devices) connect(io *site.IO, observing bool) error {
	configs := io.Bank()
	if observing {
		for k, config := range configs {
			configs[k] = config.ReadOnly()
			configs[k].Use = config.Use
		}
	}
	opened, err := d.open(configs)
	if err != nil {
		return err
	}
	if d.lockstep {
		opened.Lockstep(site.Period)
	}
	d.list = io.Devices
	d.bank = opened
	d.observing = observing
	d.contacted = make([]bool, len(d.list))
	d.written = make([]bool, len(d.list))
	d.writeFaults = 0
	d.writer.use(io, opened)
	return nil
}

// releaseWritten makes safe each device that has taken a write, and returns each device's error.
func (d *devices) releaseWritten() []error { return d.writer.release(d.written) }

// disconnect lets go of the buses, if they are held.
func (d *devices) disconnect() error {
	if d.bank == nil {
		return nil
	}
	err := d.bank.Close()
	d.bank = nil
	d.reconnected = true
	return err
}

// noteScan takes the errors of a scan's read and write, and returns each device's first.
func (d *devices) noteScan(readErrs, writeErrs []error) []error {
	errs := make([]error, len(readErrs))
	for k := range errs {
		errs[k] = cmp.Or(readErrs[k], writeErrs[k])
		d.contacted[k] = d.contacted[k] || errs[k] == nil
		d.written[k] = d.written[k] || writeErrs[k] == nil
	}
	d.writeFaults = d.faults(writeErrs, audit.WriteFailed)
	d.busDown = d.isBusDown(writeErrs)
	return errs
}

// isBusDown reports whether a device that matters to control gave no sample or took no write in a scan.
func (d *devices) isBusDown(writeErrs []error) bool {
	for k := range d.list {
		if d.list[k].Use != bank.Recorded && (d.bank.Mute(k) || writeErrs[k] != nil) {
			return true
		}
	}
	return false
}

// foreign returns an error if, outside a run, a device that has never worked since the boot belongs to another
// process or another site. Waiting for it would be wrong: this controller would take over when the other ended.
func (d *devices) foreign(errs []error, state audit.State) error {
	if d.reconnected || state.Active() {
		return nil
	}
	for k, err := range errs {
		notOurs := errors.Is(err, unixsock.ErrLocked) || errors.Is(err, modbus.ErrWrongRail)
		if notOurs && !d.contacted[k] {
			return fmt.Errorf("%s: %w", d.list[k].Name, err)
		}
	}
	return nil
}

// faults returns what the devices' errors in a read or a write mean to the decision function.
// A device that a run can do without, and a read that lost only some tags, show in the samples' quality alone.
func (d *devices) faults(errs []error, failed audit.Faults) (faults audit.Faults) {
	for k, err := range errs {
		device := &d.list[k]
		if device.Moves && errors.Is(err, fieldbus.ErrOutputsDropped) {
			faults |= audit.OutputsDropped
		}
		if err != nil && device.Use == bank.Needed && (failed == audit.WriteFailed || d.bank.Mute(k)) {
			faults |= failed
		}
	}
	return faults
}
