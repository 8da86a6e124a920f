package fieldbus_test

import (
	"testing"

	"github.com/flyball-control/flyball/fieldbus"
)

// Logs hold both the numbers and the names, so neither may change.
func TestQualitiesKeepTheirNumbersAndNames(t *testing.T) {
	for number, c := range []struct {
		quality fieldbus.Quality
		name    string
	}{
		{fieldbus.Unread, "unread"},
		{fieldbus.Good, "good"},
		{fieldbus.BrokenWire, "broken-wire"},
		{fieldbus.OverRange, "over-range"},
		{fieldbus.Implausible, "implausible"},
		{fieldbus.Frozen, "frozen"},
	} {
		text, err := c.quality.MarshalText()
		if int(c.quality) != number || string(text) != c.name || err != nil {
			t.Errorf("%s is number %d, written %q (%v); want number %d", c.name, c.quality, text, err, number)
		}
		var back fieldbus.Quality
		if err := back.UnmarshalText([]byte(c.name)); back != c.quality || err != nil {
			t.Errorf("%s is read as %v (%v)", c.name, back, err)
		}
	}
}

func TestUnknownQualityIsNotRead(t *testing.T) {
	var q fieldbus.Quality
	if err := q.UnmarshalText([]byte(fieldbus.Quality(200).String())); err == nil {
		t.Errorf("read as %v", q)
	}
}
