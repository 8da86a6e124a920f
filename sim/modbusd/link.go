package modbusd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// link is a symbolic link that this simulator owns.
//
// The number of a dead simulator's pty is soon given out again, so its link
// need not dangle. A file beside the link therefore identifies it, and is
// locked for as long as the simulator lives.
type link struct {
	path string
	mark string // of the link that we made
	lock *flock.Flock
}

const lockSuffix = ".flyball-lock"

// mark tells one link from another that was made later, even to the same target. It is empty if there is no link.
func mark(path string) string {
	target, linkErr := os.Readlink(path)
	info, statErr := os.Lstat(path)
	if linkErr != nil || statErr != nil {
		return ""
	}
	return fmt.Sprintln(target, info.ModTime().UnixNano())
}

// claimLink takes the right to a path, and removes a stale link from it.
func claimLink(path string) (*link, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Root could shadow an unplugged adapter there, and a real controller would then drive the simulator.
	if strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/") {
		return nil, errors.New("that is the place of real devices; " + useAnotherPath)
	}
	l := &link{path: path, lock: flock.New(path + lockSuffix)}
	locked, err := l.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, useAnotherPath)
	}
	if !locked {
		return nil, errors.New("another simulator serves it; stop that one, or " + useAnotherPath)
	}
	if err := l.removeStale(); err != nil {
		return nil, errors.Join(err, l.release())
	}
	return l, nil
}

const useAnotherPath = "give the device's URL an unused path in a folder of yours, such as rtu://tty?baud=115200"

func (l *link) removeStale() error {
	target, err := os.Readlink(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return errors.New("a file or device is there already; " + useAnotherPath)
	}
	recorded, err := os.ReadFile(l.lock.Path())
	if err != nil {
		return err
	}
	if _, err := os.Stat(l.path); !errors.Is(err, fs.ErrNotExist) && mark(l.path) != string(recorded) {
		return fmt.Errorf("it leads to %s, which may be in use; remove the link, or %s", target, useAnotherPath)
	}
	return os.Remove(l.path)
}

func (l *link) point(target string) error {
	if err := os.Symlink(target, l.path); err != nil {
		return err
	}
	l.mark = mark(l.path)
	return os.WriteFile(l.lock.Path(), []byte(l.mark), 0o600)
}

// remove takes the link away, unless someone has replaced it.
func (l *link) remove() error {
	if l.mark == "" || l.mark != mark(l.path) {
		return nil
	}
	return os.Remove(l.path)
}

// release gives up the claim.
func (l *link) release() error {
	return errors.Join(os.RemoveAll(l.lock.Path()), l.lock.Close())
}
