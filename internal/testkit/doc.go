// Package testkit holds what the tests of any package may need. The packages below it supply plants, sites,
// recorded runs and outside programs.
//
// Importing it makes a package's property tests draw the same cases every time.
// The command line can still choose others with -rapid.seed.
package testkit
