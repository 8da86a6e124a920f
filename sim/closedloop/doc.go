// Package closedloop runs the real decision function against a simulated plant, with no bus and no clock.
// A trial is such a run that is held to the plant's limits from start to stop.
package closedloop
