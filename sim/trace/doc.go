// Package trace steps a plant through a file of actions, with no controller, for comparison with another simulator.
package trace
