package condition_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/maintain/condition"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	line := func(value string) string { return strings.Repeat(value+";", 23) + value + "\n" } // 12 s at 2 Hz
	rehearsal.Check(os.WriteFile(filepath.Join(dir, "power.csv"), []byte(line("1,5")+line("1,9")), 0o644))
	rehearsal.Check(os.WriteFile(filepath.Join(dir, "profile.txt"), []byte("pump\nHealthy\nWorn\n"), 0o644))
	// Train and Evaluate take such data, given 20 windows or more.
	data := rehearsal.Must(condition.ReadFolder(context.Background(), dir, 12))
	for _, row := range data.Rows {
		fmt.Println(data.Sensors, row.Windows[0][:2], data.Targets, row.Labels)
	}
	// Output:
	// [power] [1.5 1.5] [pump] [healthy]
	// [power] [1.9 1.9] [pump] [worn]
}
