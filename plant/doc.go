// Package plant describes a plant and steps a model of it.
//
// A store holds material: a tank or a silo. A mover carries it into or out of
// a store: a pump or a conveyor. A paced mover has a flow of its own to keep; a
// free mover is there to hold a level. A source is a store that something else
// refills, and a demand is a flow that something else draws. A circuit is one
// routing of the same stores and movers, with its own gains, lags and delays.
// The envelope says how far the real plant may be from all this.
//
// Volumes are in litres, flows in L/s, times in seconds and power in kW.
// A speed, or command, runs from 0 for off to 1; what it means depends on the mover's Kind.
package plant
