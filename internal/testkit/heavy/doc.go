// Package heavy keeps long computations out of a test run under the race detector, which makes them ten to thirty times slower.
// They would starve the tests that keep to the wall clock. Whatever they share between goroutines, lighter tests share too.
package heavy
