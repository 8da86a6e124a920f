// Package edge is the controller's scan loop: once a period it reads the inputs,
// calls the decision function, writes the outputs and hands a record to the journal.
//
// The scan waits for nothing but its own bus. The disk, the broker, the log and
// people's commands are each behind a hand-off that never blocks.
package edge
