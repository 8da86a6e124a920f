package edge

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
)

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
		path := filepath.Join(stateDir, latchFile)
		if err := renameio.WriteFile(path, l.encode(), 0o600, renameio.WithTempDir(stateDir)); err != nil {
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
	k := &latchKeeper{
		write:  write,
		wake:   make(chan struct{}, 1),
		done:   make(chan struct{}),
		stored: make(chan struct{}),
	}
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
		k.err = err
		retry = nil
		if err != nil {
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
	k.wanted = wanted
	if closed(k.stored) {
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
