// Package coord turns findings and failed washes into tasks,
// and finds each one owner among a group of agents over MQTT.
// It is advice to people, and never in the control path.
//
// A group has one coordinator, whose file is the truth: nothing is announced before it is stored. A worker, which is a
// crew or a standby circuit, keeps nothing. It says hello over and over, with the revision of the last roster that it
// had, and is sent a new one if that is stale. So any message may be lost or repeated.
package coord
