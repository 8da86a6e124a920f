// Package bank polls all of a site's devices as one.
//
// Buses are polled concurrently, and the units of one bus in turn. A device that has stopped
// answering is left out of the scan and tried afterwards, so that it holds up nothing else.
// Samples and values are in one list each: device after device, in the order of their tags.
package bank
