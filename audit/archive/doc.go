// Package archive collects the logs of trusted controllers from a broker into one SQLite file.
//
// It verifies a batch before storing it, answers only after the commit, and never overwrites a record.
package archive
