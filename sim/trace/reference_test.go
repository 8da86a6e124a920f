//go:build reference

package trace

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestTraceMatchesTheReferenceSimulator compares every column with a trace of MLPro's bulk-goods plant.
func TestTraceMatchesTheReferenceSimulator(t *testing.T) {
	reference, err := os.ReadFile("../../../shared/data/bulk_trace.csv")
	if err != nil {
		t.Fatal(err)
	}
	ours, err := trace(t, string(reference))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := csv.NewReader(strings.NewReader(ours)).ReadAll()
	want, _ := csv.NewReader(strings.NewReader(string(reference))).ReadAll()
	if len(got) != len(want) || len(want) < 200 || !slices.Equal(got[0], want[0]) {
		t.Fatalf("%d rows of %v, want %d of %v", len(got), got[0], len(want), want[0])
	}
	worst := 0.0
	for row := 1; row < len(want); row++ {
		for column, name := range want[0] {
			a, _ := strconv.ParseFloat(got[row][column], 64)
			b, err := strconv.ParseFloat(want[row][column], 64)
			worst = max(worst, math.Abs(a-b))
			if err != nil || !(worst <= 1e-9) {
				t.Fatalf("%s in step %d is %v, want %v", name, row-1, a, b)
			}
		}
	}
	t.Logf("the largest difference is %.1g", worst)
}
