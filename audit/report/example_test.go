package report_test

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/flyball-control/flyball/audit/report"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	log, remove := rehearsal.Wash()
	defer remove()
	page := filepath.Join(filepath.Dir(log.Path()), "report.html")
	summary := rehearsal.Must(report.WriteFile(context.Background(), page, log, report.Options{}))
	fmt.Println(len(summary.Runs), summary.Runs[0].Verdict, summary.Simulated)
	// Output:
	// 1 pass true
}
