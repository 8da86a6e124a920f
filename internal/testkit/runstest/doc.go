// Package runstest makes the records of a run, and the truth behind them, for the tests of the audit.
package runstest
