// Package audited has only tests. They journal runs of the real decision function on a simulated plant,
// and hold the audit's flows, verdicts and replay to the truth.
package audited
