// Package qnet runs frozen Q-networks, one agent for each mover.
//
// An agent acts in L/s: it picks an increment to its mover's demand, which is
// the flow that the plant model says the present speeds will settle at. The
// model turns demands back into speeds, so one policy serves every circuit,
// and taking over from another controller causes no bump.
package qnet
