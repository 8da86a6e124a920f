// Package bench puts a simulated plant behind simulated devices, for the real controller to run.
// An operator or a PLC requests the runs, and faults come from a scenario or on demand.
package bench
