// Package secret reads a password from a file, which keeps it out of site files, command lines and logs.
package secret
