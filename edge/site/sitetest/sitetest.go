// Package sitetest gives tests the site of the cip template.
package sitetest

import (
	"testing"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/examples"
)

// Circuits are those of the template.
var Circuits = []string{"storage", "mixing", "uht"}

// Write puts the template into a temporary folder and returns the path of its site file.
func Write(tb testing.TB) string {
	tb.Helper()
	path, err := examples.Write("cip", tb.TempDir(), examples.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Load returns the template's site, in a temporary folder, with overrides.
func Load(tb testing.TB, overrides ...string) *site.Site {
	tb.Helper()
	s, err := site.Load(Write(tb), overrides)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}
