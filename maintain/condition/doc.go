// Package condition trains and evaluates the models of package monitor.
package condition
