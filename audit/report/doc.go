// Package report writes the verdicts on a log, and the evidence for them, as one HTML page.
// Package verdict does the judging.
package report
