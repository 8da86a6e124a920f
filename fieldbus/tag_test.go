package fieldbus_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/flyball-control/flyball/fieldbus"
	_ "github.com/flyball-control/flyball/internal/testkit" // seeds the property tests
)

func TestScale(t *testing.T) {
	for _, c := range []struct{ low, high, fraction, want float64 }{
		{0, 300, 0, 0},
		{0, 300, 1, 300},
		{0, 300, 1.0 / 4095, 0.073},
		{0, 1, 1.0 / 3, 0.33333},
		{-50, 150, 0.25, 0},
		{10, 0, 0.25, 7.5},
	} {
		got := (fieldbus.Tag{Low: c.low, High: c.high}).Scale(c.fraction)
		if got != c.want {
			t.Errorf("%v of %v to %v is %v, want %v", c.fraction, c.low, c.high, got, c.want)
		}
	}
}

func TestFractionStaysInsideTheSignal(t *testing.T) {
	tag := fieldbus.Tag{Low: 4, High: 20}
	for value, want := range map[float64]float64{3: 0, 8: 0.25, 21: 1, math.Inf(1): 1, math.Inf(-1): 0, math.NaN(): 0} {
		got := tag.Fraction(value)
		if got != want {
			t.Errorf("Fraction(%v) = %v, want %v", value, got, want)
		}
	}
}

func TestScalingLosesNoCountOfA15BitConverter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := rapid.Float64Range(1e-3, 1e7).Draw(t, "span") * rapid.SampledFrom([]float64{1, -1}).Draw(t, "sign")
		low := rapid.Float64Range(-1e3, 1e3).Draw(t, "low")
		count := float64(rapid.IntRange(0, 0x7FFF).Draw(t, "count"))
		tag := fieldbus.Tag{Low: low, High: low + span}
		got := math.Round(tag.Fraction(tag.Scale(count/0x7FFF)) * 0x7FFF)
		if got != count {
			t.Fatalf("count %v came back as %v", count, got)
		}
	})
}

func TestAreas(t *testing.T) {
	for area, want := range map[fieldbus.Area][2]bool{
		"input-word":  {false, false},
		"input-bit":   {false, true},
		"output-word": {true, false},
		"output-bit":  {true, true},
	} {
		got := [2]bool{area.IsOutput(), area.IsBit()}
		if got != want {
			t.Errorf("%s: output and bit are %v, want %v", area, got, want)
		}
	}
}
