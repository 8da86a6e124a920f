package verdict_test

import (
	"context"
	"fmt"

	"github.com/flyball-control/flyball/audit/verdict"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	log, remove := rehearsal.Wash()
	defer remove()
	var judge verdict.Judge
	if err := judge.AddLog(context.Background(), log); err != nil {
		fmt.Println(err)
		return
	}
	run := judge.Finish().Runs[0]
	fmt.Printf("%v: %s\n", run.Verdict, run.Reasons[0].Text)
	// Output:
	// pass: every level and paced flow kept its limits, with its whole 95% band
}
