// Package examples holds the site templates that flyball init writes.
package examples
