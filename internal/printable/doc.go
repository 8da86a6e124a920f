// Package printable keeps text from a log from acting on a terminal.
package printable
