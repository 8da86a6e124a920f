package opcua

import (
	"math"
	"testing"

	"github.com/gopcua/opcua/ua"
	"pgregory.net/rapid"

	"github.com/flyball-control/flyball/fieldbus"
)

func TestSampleOf(t *testing.T) {
	for _, c := range []struct {
		value any
		code  ua.StatusCode
		want  fieldbus.Sample
	}{
		{int16(-2), ua.StatusOK, fieldbus.Sample{Raw: 0xFFFE, Value: -2, Quality: fieldbus.Good}},
		{uint8(3), ua.StatusGoodLocalOverride, fieldbus.Sample{Raw: 3, Value: 3, Quality: fieldbus.Good}},
		{uint8(3), ua.StatusUncertain, fieldbus.Sample{Quality: fieldbus.NoData}},
		{nil, ua.StatusOK, fieldbus.Sample{Quality: fieldbus.NoData}},
		{uint64(1<<53 + 1), ua.StatusOK, fieldbus.Sample{Raw: 1<<53 + 1, Quality: fieldbus.OverRange}},
		{int64(math.MinInt64), ua.StatusOK, fieldbus.Sample{Raw: 1 << 63, Quality: fieldbus.UnderRange}},
	} {
		got, err := sampleOf(fieldbus.Tag{}, &ua.DataValue{Value: ua.MustVariant(c.value), Status: c.code})
		must(t, err)
		same(t, got, c.want)
	}
}

func TestAGreaterNumberIsNeverWrittenAsALesserOne(t *testing.T) {
	same(t, nearest(ua.TypeIDInt64, 1<<63), any(int64(math.MaxInt64)))
	same(t, nearest(ua.TypeIDUint64, math.Inf(1)), any(uint64(math.MaxUint64)))
	edges := rapid.SampledFrom([]float64{math.Inf(-1), math.Inf(1), 127.5, 1 << 31, 1 << 32})
	numbers := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-7e4, 7e4), edges)
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		for builtin := ua.TypeIDSByte; builtin <= ua.TypeIDDouble; builtin++ {
			written := func(number float64) float64 {
				value := dataValue(nearest(builtin, number))
				sample, err := sampleOf(fieldbus.Tag{}, value)
				switch {
				case err != nil || value.Value.Type() != builtin || sample.Quality == fieldbus.NoData:
					t.Fatalf("%v as %v is %v", number, builtin, value.Value.Value())
				case sample.Quality == fieldbus.OverRange:
					return math.Inf(1)
				case sample.Quality == fieldbus.UnderRange:
					return math.Inf(-1)
				}
				return sample.Value
			}
			if written(min(a, b)) > written(max(a, b)) {
				t.Fatalf("%v wraps", builtin)
			}
		}
	})
}
