package bench_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/bench"
	"github.com/flyball-control/flyball/sim/fault"
)

// Each fault comes while the supply gives its first pulse, but for one that comes with the request.
func TestStepTestEndsSafelyOnAFault(t *testing.T) {
	const speed = 50
	for want, f := range map[string]bench.Fault{
		"level is frozen":                 {Kind: fault.Stuck, Target: "level"},
		"level reads 0 L":                 {Kind: fault.Force, Target: "level"},
		"interlock estop_released is off": {Kind: fault.Force, Target: "estop_released"},
		"that a test keeps to":            {Kind: fault.SideFlow, Target: "tank", Size: 2},
		"level is broken-wire; see":       {Kind: fault.Break, Target: "level", Start: -8},
		"io":                              {Kind: fault.Reboot, Target: "io", Seconds: 3},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := sitetest.Load(t, "devices.io.url=tcp://"+sitetest.FreeAddress(t))
			f.Start += 8
			if f.Seconds == 0 {
				f.Seconds = 1e6
			}
			plant := bench.New(s, bench.Options{Clock: bench.WallClock(speed), Runs: 1, Seconds: 1000, Scenario: []bench.Fault{f}})
			servers, err := plant.Listen(false)
			if err != nil {
				t.Fatal(err)
			}
			defer servers.Close()
			go servers.Serve(t.Context()) //nolint:errcheck // the test fails without it
			test := commission.StepTest{Site: s, Speed: speed, MaxSpeed: 1, Progress: func(int, string) {}}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			trend, _, err := test.Run(ctx, func() bool { return true })
			if err == nil || !strings.Contains(err.Error(), want) || trend != nil && trend.Len() > 100 || slices.Max(plant.Outputs()) > 0 {
				t.Errorf("the outputs are %v; %v", plant.Outputs(), err)
			}
		})
	}
}

func TestAnnouncedStepTestGetsAQuietRunOfItsOwn(t *testing.T) {
	s := sitetest.Load(t, "devices.io.url=tcp://"+sitetest.FreeAddress(t))
	var clock bench.Lockstep
	var levels []float64
	plant := bench.New(s, bench.Options{Clock: clock.Now, Seconds: 720, Each: func(truth *sim.Truth, _ float64) { levels = append(levels, truth.Levels[0]) }})
	if bench.AnnounceStepTest(s) {
		t.Error("it was heard with no simulator listening")
	}
	servers := slices.Concat(rehearsal.Must(plant.Listen(false)), rehearsal.Must(plant.ListenForFaults()))
	defer servers.Close()
	go servers.Serve(t.Context()) //nolint:errcheck // the test fails without it
	devices, heard := rehearsal.Must(bank.Open(s.Bank())), bench.AnnounceStepTest(s)
	defer devices.Close()
	requested, samples := 0.0, make([]fieldbus.Sample, len(s.Inputs))
	for range 1000 {
		clock.Wait(t.Context())
		if err := errors.Join(append(devices.Read(samples), devices.Write(make([]float64, len(s.Outputs)), nil)...)...); err != nil {
			t.Fatal(err)
		}
		requested += samples[s.Control.Request].Value
	}
	if !heard || requested < commission.StepTestPeriods || requested > commission.StepTestPeriods+10 || slices.Min(levels) != slices.Max(levels) {
		t.Errorf("the request was on for %v s, and the level went from %v to %v L", requested, slices.Min(levels), slices.Max(levels))
	}
}
