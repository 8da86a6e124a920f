// Package peer finds the outside programs that tests check Flyball against.
package peer
