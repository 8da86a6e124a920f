// Package replay recomputes a controller's decisions from its log, and compares them with those that it recorded.
//
// A stretch is a snapshot and the records up to the next. Each is replayed by itself, from the state in its snapshot.
// The proposal is an input of the decision, so it is checked apart, and the recorded one is passed on. A network that
// rounds differently on this CPU therefore cannot spoil the exact comparison of all the rest.
//
// A snapshot names the revision of the decision function that made it. A stretch of another revision is replayed too,
// and counts if it agrees. If it does not, only the build that made it can say whether it is right.
package replay
