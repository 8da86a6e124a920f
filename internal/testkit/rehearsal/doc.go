// Package rehearsal runs the real controller against a bench in the same process, as fast as they will go, for
// tests and examples.
package rehearsal
