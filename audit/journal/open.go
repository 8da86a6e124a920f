package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/logdb"
)

const lockFile = "journal.lock"

// tailRecords is how far back Open checks. A whole journal would take too long at each boot.
const tailRecords = 1024

// startAfresh is the remedy whenever the chain cannot go on.
const startAfresh = "move the state folder aside, keep it as evidence, and enrol the new " + PublicKeyFile + " with the collector"

// Open opens the journal in a state folder, and makes the folder, the key and the journal the first time.
// If simulated is true, every record is marked so. Only one Journal can have a folder open.
func Open(stateDir, controller string, simulated bool) (*Journal, error) {
	j, err := open(stateDir, controller, simulated)
	if err != nil {
		return nil, err
	}
	go j.write()
	return j, nil
}

func open(stateDir, controller string, simulated bool) (_ *Journal, err error) {
	if err := audit.CheckName(controller); err != nil {
		return nil, err
	}
	// Anyone may pass through it to the socket that takes a stop. Each file has its own permissions.
	if err := os.MkdirAll(stateDir, 0o751); err != nil {
		return nil, err
	}
	j := &Journal{
		name: controller, simulated: simulated,
		path: filepath.Join(stateDir, logdb.JournalFile), lock: flock.New(filepath.Join(stateDir, lockFile)),
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}), changed: make(chan struct{}),
	}
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by another controller; stop that one, or give this one its own state_dir", stateDir)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, j.release())
		}
	}()
	if j.db, err = logdb.Open(j.path); err != nil {
		return nil, fmt.Errorf("%w; if the journal is damaged, %s", err, startAfresh)
	}
	j.update = j.db.Update
	history, err := j.identify(stateDir)
	if err != nil {
		return nil, err
	}
	if j.head, err = j.checkTail(); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; %s", j.path, err, startAfresh)
	}
	if err := j.db.SetInUse(controller, true); err != nil {
		return nil, fmt.Errorf("%s: %w", j.path, err)
	}
	if j.recovered = history.InUse; j.recovered {
		j.Append(audit.Record{Wall: time.Now(), Event: &audit.Event{Kind: audit.RecoveryEvent, Text: fmt.Sprintf(
			"the previous process did not close the journal; whatever it had not stored after record %d is lost", j.head.Seq)}})
	}
	return j, nil
}

// checkTail returns the last head, having checked that the newest records lead to it and that we signed it.
func (j *Journal) checkTail() (audit.Head, error) {
	tip, err := j.db.Tip(j.name, j.key)
	if err != nil {
		return audit.Head{}, err
	}
	after := tip.Seq - min(tip.Seq, tailRecords)
	head, first := audit.Origin(j.key), true
	for b, err := range j.db.Batches(j.name, after) {
		if err != nil {
			return audit.Head{}, err
		}
		if first && 0 < b.Prev.Seq && b.Prev.Seq <= after {
			head = b.Prev
		}
		if b.Prev != head {
			return audit.Head{}, fmt.Errorf("record %d does not follow the one before it", b.Prev.Seq+1)
		}
		if _, err := b.Verify(j.key); err != nil {
			return audit.Head{}, err
		}
		head, first = b.Head, false
	}
	return head, nil
}

func (j *Journal) release() error {
	var err error
	if j.db != nil {
		err = j.db.Close()
	}
	return errors.Join(err, j.lock.Unlock())
}
