package journal

import "golang.org/x/sys/unix"

// Disk stands between a journal and its storage, so that a caller can rehearse one that is slow, failing or full.
type Disk interface {
	// Write carries out one transaction.
	// After an error it may or may not have reached the disk, and the journal retries.
	Write(transaction func() error) error
	// Space returns the free bytes and the size of a folder's file system, or zeros if they are not known.
	Space(dir string) (free, size int64)
}

// RealDisk is the storage as it is.
type RealDisk struct{}

// Write implements Disk.
func (RealDisk) Write(transaction func() error) error { return transaction() }

// Space implements Disk.
func (RealDisk) Space(dir string) (free, size int64) {
	var s unix.Statfs_t
	if unix.Statfs(dir, &s) != nil {
		return 0, 0
	}
	return int64(s.Bavail * uint64(s.Frsize)), int64(s.Blocks * uint64(s.Frsize))
}
