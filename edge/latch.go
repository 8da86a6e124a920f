package edge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
)

const (
	latchFile   = "latch.json"
	latchFormat = 1
	// latchRetry is the pause before a failed write is tried again.
	latchRetry = time.Second
)

// storedLatch is latch.json.
type storedLatch struct {
	Format int `json:"format"`
	// SiteMode is what the site file said at the time. A person's choice of mode stands until that changes.
	SiteMode audit.Mode `json:"site_mode"`
	control.Latch
	// Site is the file in use, so that the outputs can be made safe whatever has become of it.
	Site site.Source `json:"site"`
}

func newStoredLatch(s *site.Site, l control.Latch) storedLatch {
	source := s.Source
	source.Path = s.AbsolutePath
	return storedLatch{latchFormat, s.Control.Mode, l, source}
}

func (l storedLatch) equal(other storedLatch) bool {
	return l.SiteMode == other.SiteMode && l.Equal(other.Latch) && l.Site.Text == other.Site.Text
}

var errLatchDamaged = errors.New("it is damaged")

func readLatch(stateDir string) (storedLatch, error) {
	var l storedLatch
	text, err := os.ReadFile(filepath.Join(stateDir, latchFile))
	if err != nil {
		return l, err
	}
	if json.Unmarshal(text, &l) == nil && l.Format > latchFormat {
		return l, fmt.Errorf("%s has format %d, and this release reads %d; use the release that wrote it", filepath.Join(stateDir, latchFile), l.Format, latchFormat)
	}
	// It is only ever written in one way, so any other text is damage, even if it can be read.
	if string(l.encode()) != string(text) || l.Format != latchFormat || !slices.Contains(audit.Modes, l.Mode) {
		var salvaged storedLatch
		if bytes.Contains(text, []byte(`"mode":"observe"`)) {
			salvaged.Mode = audit.Observe
		}
		return salvaged, errLatchDamaged
	}
	return l, nil
}

func (l storedLatch) encode() []byte {
	text, _ := json.Marshal(l) // it holds nothing that could fail
	return append(text, '\n')
}

// modeOn returns the mode in which a controller goes on with a site.
func (l storedLatch) modeOn(s *site.Site) audit.Mode {
	if l.SiteMode == "" && l.Mode == audit.Observe { // all that is left of a damaged latch
		return l.Mode
	}
	if l.SiteMode != s.Control.Mode || s.Allows(l.Mode) != nil {
		return s.Control.Mode
	}
	return l.Mode
}

// bootLatch returns the latch with which a controller boots. Recovered and repaired are what its journal says of the previous one.
func bootLatch(s *site.Site, recovered bool, repaired string) (control.Latch, error) {
	l, err := readLatch(s.StateDir)
	damaged := func(text string) {
		l.Moving, l.Trip = true, control.Cause{Code: control.StateDamaged, Text: text}
	}
	switch path := filepath.Join(s.StateDir, latchFile); {
	case errors.Is(err, errLatchDamaged):
		kept := path + time.Now().UTC().Format(".damaged-20060102T150405Z")
		if err := os.Rename(path, kept); err != nil {
			return l.Latch, err
		}
		damaged("the saved state was damaged, and is kept as " + filepath.Base(kept))
	case errors.Is(err, fs.ErrNotExist) && recovered:
		damaged("the controller did not shut down, and its saved state is missing")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return l.Latch, err
	case repaired != "" && l.Trip.Code == control.NoTrip:
		damaged(repaired)
	}
	// Whoever starts a controller on a site that says observe must be able to count on it.
	if l.Mode = l.modeOn(s); s.Control.Mode == audit.Observe {
		l.Mode = audit.Observe
	}
	return l.Latch, nil
}

// LatchReplacement makes the first controller in a new state folder boot tripped, knowing nothing of what may be moving.
func LatchReplacement(stateDir, why string) error {
	// With no site mode to match, the site file's own is taken.
	return writeLatch(stateDir)(storedLatch{Format: latchFormat, Latch: control.Latch{Mode: audit.Fallback, Moving: true, Trip: control.Cause{Code: control.Replaced, Text: why}}})
}

// CheckIdle returns why a site's controller, if it were started, would not let a run begin, or nil.
func CheckIdle(s *site.Site) error {
	switch l, err := readLatch(s.StateDir); {
	case s.Control.Mode == audit.Observe || l.modeOn(s) == audit.Observe:
		return errors.New("the mode is observe; choose another with flyball mode, or in the site file")
	case errors.Is(err, fs.ErrNotExist):
	case err != nil || l.Active || l.Trip.Code != control.NoTrip:
		return errors.New("the controller is tripped; start flyballd, see flyball status, and reset it")
	}
	return nil
}

// latchKeeper keeps the latest latch on the disk, from a goroutine of its own.
type latchKeeper struct {
	write func(storedLatch) error
	wake  chan struct{}
	done  chan struct{}

	mu     sync.Mutex // never held across I/O
	wanted storedLatch
	stored chan struct{} // closed once wanted is on the disk
	err    error
}

func writeLatch(stateDir string) func(storedLatch) error {
	return func(l storedLatch) error {
		if err := renameio.WriteFile(filepath.Join(stateDir, latchFile), l.encode(), 0o600, renameio.WithTempDir(stateDir)); err != nil {
			return err
		}
		dir, err := os.Open(stateDir)
		if err != nil {
			return err
		}
		return errors.Join(dir.Sync(), dir.Close())
	}
}

func newLatchKeeper(write func(storedLatch) error) *latchKeeper {
	k := &latchKeeper{write: write, wake: make(chan struct{}, 1), done: make(chan struct{}), stored: make(chan struct{})}
	close(k.stored)
	go k.run()
	return k
}

func (k *latchKeeper) run() {
	var retry <-chan time.Time
	for {
		select {
		case <-k.wake:
		case <-retry:
		case <-k.done:
			return
		}
		k.mu.Lock()
		l := k.wanted
		k.mu.Unlock()
		err := k.write(l)
		k.mu.Lock()
		if k.err, retry = err, nil; err != nil {
			retry = time.After(latchRetry)
		} else if k.wanted.equal(l) && !closed(k.stored) {
			close(k.stored)
		}
		k.mu.Unlock()
	}
}

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// keep never waits for the disk.
func (k *latchKeeper) keep(s *site.Site, l control.Latch) {
	k.mu.Lock()
	defer k.mu.Unlock()
	wanted := newStoredLatch(s, l)
	if wanted.equal(k.wanted) {
		return
	}
	if k.wanted = wanted; closed(k.stored) {
		k.stored = make(chan struct{})
	}
	signal(k.wake)
}

// state reports whether the disk says that a run is under way, and why the latest write failed, if it did.
func (k *latchKeeper) state() (active bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.wanted.Active && closed(k.stored), k.err
}

// saving returns a channel that is closed when the latest latch is on the disk.
// It returns nil if that is so already, or if the disk has refused it.
func (k *latchKeeper) saving() <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	if closed(k.stored) || k.err != nil {
		return nil
	}
	return k.stored
}

// sync waits until the latest latch is on the disk.
func (k *latchKeeper) sync(ctx context.Context) error {
	k.mu.Lock()
	stored := k.stored
	k.mu.Unlock()
	select {
	case <-stored:
		return nil
	case <-ctx.Done():
		_, err := k.state()
		return errors.Join(errors.New(latchFile+" could not be saved; check the disk"), err)
	}
}

func (k *latchKeeper) close() { close(k.done) }
