// Package commission holds the tools that take an engineer from unknown wiring to checked tags:
// finding devices, trusting a server, watching inputs and forcing outputs.
package commission
