// Package calibrate corrects the reconstruction of flows by a reference meter that was fitted to one mover for a while.
//
// What is corrected is each drive's power signal, by one factor, so the correction holds at other speeds too.
// The metered mover's follows from the meter, and the others' from the levels once that one is known.
package calibrate
