package bank_test

import (
	"fmt"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	s := rehearsal.Site(dir)
	defer rehearsal.Serve(s)()
	devices := rehearsal.Must(bank.Open(s.Bank()))
	defer devices.Close()
	samples := make([]fieldbus.Sample, len(s.Inputs))
	errs := devices.Read(samples)
	fmt.Println(errs, s.Inputs[0].Tag, samples[0].Quality)
	// Output:
	// [<nil>] level good
}
