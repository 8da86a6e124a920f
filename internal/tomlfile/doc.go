// Package tomlfile decodes a TOML file strictly and remembers the line of every
// key, so that a mistake found later can still be reported where it was made.
package tomlfile
