// Package examples holds the site templates that flyball init writes.
package examples

import "embed"

// Templates has one folder for each template.
//
//go:embed cip
var Templates embed.FS
