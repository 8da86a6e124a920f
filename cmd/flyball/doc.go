// Flyball is the engineer's tool: it writes and checks sites, simulates plants, trains policies,
// operates controllers and audits logs.
package main
