// Package labelled makes a monitor's training data from stretches of a log that a person has labelled.
package labelled
