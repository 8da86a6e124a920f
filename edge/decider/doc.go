// Package decider rebuilds a controller from a snapshot in its log, for package replay to run.
package decider
