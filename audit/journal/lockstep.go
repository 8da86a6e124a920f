package journal

import "time"

const (
	// lockstepBatch is the records in a batch when they come as fast as a simulation can make them.
	// The database has no need to merge batches of this size.
	lockstepBatch = 512
	// lockstepRest is the longest that records wait for such a batch to fill.
	lockstepRest = 500 * time.Millisecond
	// crowd is the length of the queue at which a caller in lockstep should wait.
	crowd = 4 * lockstepBatch
)

// OpenInLockstep is OpenOn for a simulation that can wait for the disk, and whose records are timed from start.
//
// Such a journal never drops a record for lack of room, and a slow disk is no error.
// In return the caller must stop appending for as long as Crowded says so.
func OpenInLockstep(disk Disk, stateDir, controller string, start time.Time) (*Journal, error) {
	j := newJournal(disk, stateDir, controller, true)
	j.lockstep = true
	j.start = start
	j.queue.unbounded = true
	return j.open(stateDir)
}

// Crowded returns nil if there is room for more records.
// Otherwise it returns a channel that is closed when it is worth asking again.
func (j *Journal) Crowded() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.queue.items) < crowd {
		return nil
	}
	return j.changed
}

// bootTime is the time of the records that are made as the journal opens.
func (j *Journal) bootTime() time.Time {
	if j.lockstep {
		return j.start
	}
	return time.Now()
}

// now is the time of a record that the writing goroutine makes.
func (j *Journal) now() time.Time {
	if j.lockstep {
		return j.last.Wall
	}
	return time.Now()
}
