// Package fault names what can go wrong in a simulation, and says when it does.
package fault
