// Package estimate keeps a model of a plant in step with its readings.
//
// An estimator steps the model under the commands, and then pulls it towards what was read. A level that strays
// corrects the level, and the flow that must have caused that: the store's inflow if it has one, and otherwise
// a side flow. A flow meter corrects its mover's flow and gain. So does a drive's power, where there is no meter
// and the power rises with the flow. Any reading may be missing at any time.
//
// It is the best guess, and promises nothing. Limits are kept by package safety, with bounds.
package estimate
