package plc_test

import (
	"context"
	"fmt"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/opcua"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/sim/plc"
)

type tank struct{}

func (tank) Sense(inputs []float64) { inputs[0] = 150 }
func (tank) Drive([]float64)        {}

func Example() {
	config := opcua.Config{
		URL: "opc.tcp://127.0.0.1:0", Security: opcua.None, Timeout: 5 * time.Second,
		Inputs: []fieldbus.Tag{{Name: "level", Node: "nsu=urn:example:plc;s=Level"}},
	}
	server := rehearsal.Must(plc.Listen(config, plc.Options{Process: tank{}}))
	defer server.Close()
	go func() { rehearsal.Check(server.Serve(context.Background())) }()

	config.URL = server.URL()
	client := rehearsal.Must(bank.Open([]bank.Config{{OPCUA: &config, Inputs: config.Inputs}}))
	defer client.Close()
	samples := make([]fieldbus.Sample, 1)
	errs := client.Read(samples)
	fmt.Println(errs, samples[0].Value)
	// Output:
	// [<nil>] 150
}
