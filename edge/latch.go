package edge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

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
		return l, fmt.Errorf("%s has format %d, and this release reads %d; use the release that wrote it",
			filepath.Join(stateDir, latchFile), l.Format, latchFormat)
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

// bootLatch returns the latch with which a controller boots.
// Recovered and repaired are what its journal says of the previous one.
func bootLatch(s *site.Site, recovered bool, repaired string) (control.Latch, error) {
	l, err := readLatch(s.StateDir)
	damaged := func(text string) {
		l.Moving = true
		l.Trip = control.Cause{Code: control.StateDamaged, Text: text}
	}
	path := filepath.Join(s.StateDir, latchFile)
	switch {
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
	l.Mode = l.modeOn(s)
	if s.Control.Mode == audit.Observe {
		l.Mode = audit.Observe
	}
	return l.Latch, nil
}

// LatchReplacement makes the first controller in a new state folder boot tripped,
// knowing nothing of what may be moving.
func LatchReplacement(stateDir, why string) error {
	// With no site mode to match, the site file's own is taken.
	latch := control.Latch{Mode: audit.Fallback, Moving: true, Trip: control.Cause{Code: control.Replaced, Text: why}}
	return writeLatch(stateDir)(storedLatch{Format: latchFormat, Latch: latch})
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
