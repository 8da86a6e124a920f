// Package safety stands between every proposal and the plant.
//
// The validator says which inputs may be believed. The belief is what follows
// from them: the modelled flows, and for each store an interval that holds its
// true level. The projector passes a proposal only if a backup manoeuvre can
// still keep every plant in the envelope within its limits afterwards, and is
// the only source of Outputs. The guard does what can be done without a model,
// and the watchdog acts when scans stop coming.
//
// docs/safety.md gives the argument and its assumptions.
package safety
