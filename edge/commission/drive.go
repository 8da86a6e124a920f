package commission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/journal"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/safety"
)

func newGuard(s *site.Site, maxSpeed float64) safety.Guard {
	c := &s.Control
	return safety.Guard{
		Plant:      c.Plant,
		MaxSpeed:   maxSpeed,
		Tags:       c.Tags,
		Signals:    c.Signals,
		Interlocks: c.Interlocks,
		Wiring:     s.Wiring,
	}
}

// storeTime is how long the journal may take to store the intent.
const storeTime = 3 * time.Second

// drive is a time for which an engineer's tool has a site's outputs in place of its controller.
type drive struct {
	site                    *site.Site
	subject, intent, reason string
	configs                 []bank.Config
	prepare                 func() error // if set, it may refuse once the state folder is ours
}

// run takes the state folder, asks for consent, and has the journal record the intent before the work begins.
// Afterwards it
// writes the safe values and records how it ended, with whatever the work adds to that.
func (d drive) run(
	ctx context.Context, consent func() bool, work func(*Watcher) (addition string, err error),
) (err error) {
	j, err := journal.Open(d.site.StateDir, d.site.Name, d.site.Simulated)
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if d.prepare != nil {
		if err := d.prepare(); err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	if !consent() {
		return errors.New("nothing was written")
	}
	w, err := newWatcher(d.configs, nil)
	if err != nil {
		return err
	}
	defer w.Close()

	who := audit.OwnAccount()
	record := func(text string) {
		event := &audit.Event{
			Kind:    audit.ActionEvent,
			Text:    d.subject + text,
			Subject: d.subject,
			Who:     who,
			Reason:  d.reason,
		}
		j.Append(audit.Record{Wall: time.Now(), Simulated: w.bank.Simulated(), Event: event})
	}
	record(fmt.Sprintf(" by %s: %s; reason: %s", who, d.intent, cmp.Or(d.reason, "none given")))
	storeCtx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	if _, err := j.Sync(storeCtx); err != nil {
		return fmt.Errorf("nothing was written, because the journal could not record it: %w", err)
	}

	addition, err := work(w)
	unsafe := w.named(w.bank.Release(nil))
	if unsafe != nil && (err == nil || !strings.Contains(err.Error(), unsafe.Error())) {
		err = errors.Join(err, fmt.Errorf("the safe values were not confirmed: %w", unsafe))
	}
	if err != nil {
		record(" ended: " + err.Error() + addition)
	} else {
		record(" ended, and the outputs are at their safe values" + addition)
	}
	return err
}
