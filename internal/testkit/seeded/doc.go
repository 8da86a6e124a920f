// Package seeded makes the property tests of a package that imports it
// draw the same cases every time. The command line can still choose others with -rapid.seed.
package seeded
