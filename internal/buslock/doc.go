// Package buslock keeps two processes on one machine from driving the same thing over a network,
// where there is no device file to lock.
package buslock
