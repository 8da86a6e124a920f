// Package control is the decision function: from a state and one scan's inputs
// to the next state, the outputs and the record.
//
// It has no I/O, clock or randomness. All that it depends on is in the input
// half of an audit.Scan, and it fills in the other half, so the daemon,
// campaigns, training and replay all run the same code. A scan calls Sense,
// asks the policy if Sense says so, and then calls Decide.
//
// The controller is always in one phase, and the table in phase.go lists every
// way from one to another. Sense is the place to start reading.
package control
