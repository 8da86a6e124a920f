package planttest

import (
	"testing"

	"github.com/flyball-control/flyball/examples"
	"github.com/flyball-control/flyball/plant"
)

// Description returns a fresh copy of the cip template's plant file.
func Description(tb testing.TB) *plant.Description {
	tb.Helper()
	return parse(tb, "cip")
}

// Text returns a template's plant file.
func Text(tb testing.TB, template string) []byte {
	tb.Helper()
	text, err := examples.Templates.ReadFile(template + "/plant.toml")
	if err != nil {
		tb.Fatal(err)
	}
	return text
}

func parse(tb testing.TB, template string) *plant.Description {
	tb.Helper()
	d, err := plant.Parse("plant.toml", Text(tb, template))
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

// Circuit returns a fresh copy of the cip template's plant on one circuit.
func Circuit(tb testing.TB, name string) *plant.Plant {
	tb.Helper()
	p, err := Description(tb).Circuit(name)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// Template returns a fresh copy of a template's plant, on its first circuit.
func Template(tb testing.TB, template string) *plant.Plant {
	tb.Helper()
	return parse(tb, template).Circuits[0]
}

// Bulk returns a fresh copy of the bulk template's plant.
func Bulk(tb testing.TB) *plant.Plant {
	tb.Helper()
	return Template(tb, "bulk")
}
