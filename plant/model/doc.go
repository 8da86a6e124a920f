// Package model puts a plant in motion.
//
// A Model is one plant: it steps the laws of package plant, and keeps the account of the levels. The simulator,
// the trainer, the identifier, the estimator and the auditor's filter all step one.
//
// Each flow rises or falls steadily with each speed and each level. So the weakest flows and the strongest bound
// those of every plant in the envelope. Bounds steps both, and holds each true level in an interval.
// A Corner goes on from there, as the one plant that takes some stores furthest towards a limit.
// Those two are what the projector reasons with.
package model
