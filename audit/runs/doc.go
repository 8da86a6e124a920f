// Package runs splits a controller's log into runs and reconstructs their flows.
//
// A run is its snapshot and the scans up to the first that is not active. A step
// is one period of plant time, counted from the run's first scan: every scan has
// a step, but a step has no scan if that was skipped or its record lost.
package runs
