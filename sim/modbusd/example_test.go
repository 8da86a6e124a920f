package modbusd_test

import (
	"context"
	"fmt"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/sim/modbusd"
)

type tank struct{}

func (tank) Sense(inputs []float64) { inputs[0] = 150 }
func (tank) Drive([]float64)        {}

func Example() {
	config := modbus.Config{
		Endpoint: modbus.Endpoint{Kind: modbus.TCP, Address: "127.0.0.1:0"}, Unit: 1, Timeout: time.Second, Profile: modbus.ProfileGeneric,
		Inputs: []fieldbus.Tag{{Name: "level", Area: fieldbus.InputRegister, Type: fieldbus.Int16}},
	}
	server := rehearsal.Must(modbusd.Listen(modbusd.Unit{Config: config, Process: tank{}}))
	defer server.Close()
	go func() { rehearsal.Check(server.Serve(context.Background())) }()

	config.Endpoint = server.Endpoint()
	client := rehearsal.Must(bank.Open([]bank.Config{{Modbus: &config, Inputs: config.Inputs}}))
	defer client.Close()
	samples := make([]fieldbus.Sample, 1)
	errs := client.Read(samples)
	fmt.Println(errs, samples[0].Value)
	// Output:
	// [<nil>] 150
}
