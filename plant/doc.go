// Package plant describes a plant: what it is made of, and the laws of its flows.
//
// A store holds material: a tank, a wet well or a silo. A mover carries it into or out of a store, on command:
// a pump, a valve or a conveyor. A drain does so by gravity, with no command. Centrifugal pumps deliver into a main,
// and pumps that stand in for each other form a group. A paced mover has a flow of its own to keep; a free mover is
// there to hold a level. A source is a store that something else refills. A demand leaves a store, and an inflow
// enters it, whatever the controller does. A circuit is one routing of the same stores and movers, with its own
// gains, lags and delays. The envelope says how far the real plant may be from all this.
//
// Whatever units a plant file uses, a level is here the volume that a store holds, in litres. Flows are in L/s,
// heights and heads in metres, times in seconds and power in kW. A Gauge converts to and from what people read.
// A speed, or command, runs from 0 for off to 1.
//
// Package model puts a plant in motion, and package estimate keeps a model in step with the readings.
package plant
