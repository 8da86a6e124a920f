// Package figure draws plots, in rows, as an SVG file.
package figure
