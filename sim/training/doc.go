// Package training supplies the simulated plants on which networks and grids learn,
// and the simulated faults on which condition monitors do.
package training
