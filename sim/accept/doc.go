// Package accept runs acceptance tests: faults on a simulated plant, against the real controller in a process of
// its own, in real time.
package accept
