package fieldbus_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/flyball-control/flyball/fieldbus"
)

func TestNoNumberMarkersAndOutOfRangeAreNeverGood(t *testing.T) {
	plain := fieldbus.Tag{Type: fieldbus.Float32, NoData: []float64{-3.4e38}}
	ranged := fieldbus.Tag{Type: fieldbus.Float32, Low: 0.1, High: 0.7}
	scaled := fieldbus.Tag{Type: fieldbus.Int16, High: 300, RawHigh: 27648, NoData: []float64{32767}}
	loop := fieldbus.Tag{Type: fieldbus.Uint16, High: 160, RawLow: 4000, RawHigh: 20000, NE43: true} // in µA
	for _, c := range []struct {
		tag           fieldbus.Tag
		number, value float64
		quality       fieldbus.Quality
	}{
		{plain, -5, -5, fieldbus.Good},
		{plain, math.NaN(), 0, fieldbus.NoData},
		{plain, math.Inf(1), 0, fieldbus.NoData},
		{plain, float64(float32(-3.4e38)), 0, fieldbus.NoData},
		{ranged, float64(float32(0.1)), float64(float32(0.1)), fieldbus.Good},
		{ranged, 0, 0, fieldbus.UnderRange},
		{ranged, 0.71, 0, fieldbus.OverRange},
		{scaled, 13824, 150, fieldbus.Good},
		{scaled, 32767, 0, fieldbus.NoData},
		{scaled, 27649, 0, fieldbus.OverRange},
		{scaled, -1, 0, fieldbus.UnderRange},
		{loop, 0, 0, fieldbus.BrokenWire},
		{loop, 3600, 0, fieldbus.BrokenWire},
		{loop, 3799, 0, fieldbus.BrokenWire},
		{loop, 3800, -2, fieldbus.Good},
		{loop, 20500, 165, fieldbus.Good},
		{loop, 20501, 0, fieldbus.OverRange},
		{loop, 21000, 0, fieldbus.OverRange},
	} {
		got, want := c.tag.Judge(7, c.number), (fieldbus.Sample{Raw: 7, Value: c.value, Quality: c.quality})
		if got != want {
			t.Errorf("%v on %+v is %+v, want %+v", c.number, c.tag, got, want)
		}
	}
}

func TestNumberIsTheInverseOfJudgeWithinTheRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tag := fieldbus.Tag{Low: rapid.Float64Range(-100, 100).Draw(t, "low")}
		tag.High = tag.Low + rapid.Float64Range(0.01, 1000).Draw(t, "span")
		if rapid.Bool().Draw(t, "scaled") {
			tag.RawLow, tag.RawHigh = 4000, 20000
		}
		value := rapid.Float64Range(-2000, 2000).Draw(t, "value")
		got := tag.Judge(0, tag.Number(value))
		want := min(max(value, tag.Low), tag.High)
		if got.Quality != fieldbus.Good || math.Abs(got.Value-want) > 1e-5*(tag.High-tag.Low) {
			t.Fatalf("%v came back as %+v, want %v", value, got, want)
		}
	})
}
