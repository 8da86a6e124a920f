// Package journal is the log that a controller keeps on its own disk.
//
// The scan hands records over and never waits. One goroutine chains, signs and stores them,
// and retries for as long as the disk fails.
package journal
