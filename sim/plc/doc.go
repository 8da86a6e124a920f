// Package plc simulates a PLC with an OPC UA server, in front of a simulated process.
//
// It is built on the server side of gopcua's secure channel, so our client's channel meets one
// that we did not write. The services are its own: gopcua's server package serves reads and writes
// without a session or the configured security, and cannot drop a connection or move a namespace.
package plc
