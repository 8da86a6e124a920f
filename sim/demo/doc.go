// Package demo runs a whole system on one machine, over the real protocols:
// a simulated plant on a pty or behind an OPC UA server, the controller, a broker, the collector and the auditor.
package demo
