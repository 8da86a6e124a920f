// Package identify fits a plant's gains, lags, delays, curves, coupling and power laws
// to a trend of its speeds, levels and powers.
//
// It needs no flow meter: a store adds up what its movers carry, so each change of speed shows as a change of slope.
// The fit is by output error, which stays unbiased when a controller was at work. It takes the stores, the
// movers and their ramps from the plant's description, whose other figures are only where the search begins.
package identify
