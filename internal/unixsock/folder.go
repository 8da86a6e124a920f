package unixsock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// address returns a short address for a socket, which holds while the folder is open.
// It needs only the right to pass through the folder.
func address(dir, name string) (string, *os.File, error) {
	folder, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name), folder, nil
}

type listener struct {
	net.Listener
	folder *os.File
}

// Close removes the socket, for which the folder must still be open.
func (l listener) Close() error {
	err := l.Listener.Close()
	l.folder.Close()
	return err
}

// Listen makes a socket with the given permissions, in place of any that a killed process left.
func Listen(dir, name string, perm os.FileMode) (net.Listener, error) {
	path, folder, err := address(dir, name)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(path) // if it is there and stays, Listen says so
	l, err := net.Listen("unix", path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make %s in %s: %w", name, dir, errors.Unwrap(err)), folder.Close())
	}
	if err := os.Chmod(path, perm); err != nil {
		return nil, errors.Join(err, listener{l, folder}.Close())
	}
	return listener{l, folder}, nil
}

// Dial connects to a socket.
func Dial(ctx context.Context, dir, name string) (net.Conn, error) {
	path, folder, err := address(dir, name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
