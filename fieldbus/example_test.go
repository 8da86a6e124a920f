package fieldbus_test

import (
	"fmt"

	"github.com/flyball-control/flyball/fieldbus"
)

func Example() {
	level := fieldbus.Tag{Name: "level", Type: fieldbus.Type("int16"), Low: 0, High: 300, RawLow: 0, RawHigh: 27648}
	sample := level.Judge(13824, 13824)
	fmt.Println(sample.Value, sample.Quality, level.Judge(32000, 32000).Quality)
	// Output:
	// 150 good over-range
}
