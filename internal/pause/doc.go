// Package pause lets time pass for as long as a context lasts.
package pause
