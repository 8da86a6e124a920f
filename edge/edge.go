// Package edge is the controller's scan loop: once a period it reads the inputs,
// calls the decision function, writes the outputs and hands a record to the journal.
//
// The scan waits for nothing but its own bus. The disk, the broker and the log
// are each behind a hand-off that never blocks.
package edge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/audit/ship"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
)

// MaxSpeed is the most scans that may be run in one period.
const MaxSpeed = 1000

// lastShipment is how long a shutdown waits for the collector's receipts. The rest is sent after the next boot.
const lastShipment = 2 * time.Second

// Options are the settings that are not part of a site.
type Options struct {
	Speed float64 // scans per period; more than 1 needs a simulated site
	Clock Clock   // if set, takes the place of the monotonic clock and Speed; it needs a simulated site too
	Log   *slog.Logger
	// Changed, if set, is told of each change of state or mode and each refused start. It is called off the scan's path.
	Changed func(state audit.State, cause string)
}

// CheckSpeed reports whether a site may run at a speed.
func CheckSpeed(s *site.Site, speed float64) error {
	if !(speed >= 1 && speed <= MaxSpeed) {
		return fmt.Errorf("--speed %v: give a number from 1 to %d", speed, MaxSpeed)
	}
	if speed != 1 && !s.Simulated {
		return errors.New("--speed is for simulations only; add --set simulated=true if no real plant is connected")
	}
	return nil
}

// Controller is a site's controller with its journal open. It has not yet touched a device.
type Controller struct {
	site    *site.Site
	options Options
	bank    *bank.Bank
	journal *journal.Journal
}

// Open takes the site's state folder. Run must follow, and releases it.
func Open(s *site.Site, options Options) (*Controller, error) {
	if err := CheckSpeed(s, options.Speed); err != nil {
		return nil, err
	}
	if options.Clock != nil && !s.Simulated {
		return nil, errors.New("a real plant is scanned by the real clock")
	}
	devices, err := bank.Open(s.Bank())
	if err != nil {
		return nil, err
	}
	j, err := journal.Open(s.StateDir, s.Name, s.Simulated)
	if err != nil {
		return nil, errors.Join(err, devices.Close())
	}
	return &Controller{s, options, devices, j}, nil
}

// Run scans until the context ends, and then writes the safe values and closes the journal.
func (c *Controller) Run(ctx context.Context) error {
	shipping, stopShipping := context.WithCancel(context.WithoutCancel(ctx))
	defer stopShipping()
	var background sync.WaitGroup
	var shipper *ship.Shipper
	if c.site.MQTT != "" {
		shipper = ship.New(c.site.MQTT, c.journal, c.options.Log)
		background.Go(func() { shipper.Run(shipping) })
	}

	err := newScanner(c.site, c.options, c.bank, c.journal).run(ctx)
	err = errors.Join(err, c.bank.Close())

	if shipper != nil {
		wait, cancel := context.WithTimeout(shipping, lastShipment)
		defer cancel()
		if shipper.Flush(wait) != nil {
			c.options.Log.Warn("some records have no receipt yet; they stay in the journal and are sent after the next start")
		}
	}
	stopShipping()
	background.Wait()
	return errors.Join(err, c.journal.Close())
}
