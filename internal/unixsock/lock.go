package unixsock

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// ErrLocked says that another process holds the lock.
var ErrLocked = errors.New("another process holds the line")

// Lock locks a name until the result is closed or the process ends.
//
// The lock is a name in the kernel's abstract socket namespace, so it needs no shared
// folder and binds every user alike. It does not reach into another network namespace.
func Lock(name string) (io.Closer, error) {
	lock, err := net.ListenPacket("unixgram", fmt.Sprintf("@flyball/%x", sha256.Sum256([]byte(name))))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w to %s; stop it first", ErrLocked, name)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	return lock, nil
}
