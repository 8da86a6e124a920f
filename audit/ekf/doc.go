// Package ekf reconstructs the flows and inflows of a plant, with or without flow meters.
//
// A series is what a controller read and commanded in each period of one run.
// Smooth runs an extended Kalman filter forwards over it and a smoother
// backwards, so that each estimate draws on later readings too. An innovation is the
// difference between a reading and the filter's forecast of it; their sizes
// show whether the plant description, and so each sigma, can be believed.
//
// A steady level says that two flows are equal, not how large they are. Their
// size comes from drive power, and the scale of the power signal from the start
// and the stop, where speed and flow part company. Without power, or with a power curve
// that is flat, the sigmas are wide unless a flow meter narrows them.
//
// The filter steps the plant's own model, and takes its slopes by differencing the plant's laws.
//
// A mover that has no lag, or that pulses, shows its gain in the levels at each change.
// Its flow in a step is the mean since the one before.
//
// Units are those of package plant.
package ekf
