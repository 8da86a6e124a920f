// Package watch runs condition monitors on a controller's scans.
// It reads them and nothing else, so it can move nothing.
//
// A signal is an input tag, or one of two that are derived from the plant's description and so mean the same on every
// circuit: MOVER.gain is the flow that drive power shows over the flow that the speed should give, and STORE.balance is
// the flow into a store that the speeds do not explain. A finding is what the predictors, together, make of one target.
package watch
