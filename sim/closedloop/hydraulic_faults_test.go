package closedloop_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/internal/testkit/simtest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/safety"
	"github.com/flyball-control/flyball/sim"
)

// checked returns the circuits of a plant file that Check accepts.
func checked(t *testing.T, text string) []*plant.Plant {
	t.Helper()
	d, err := plant.Parse("plant.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range d.Circuits {
		refusal := safety.Check(p)
		if refusal != nil {
			t.Fatal(refusal)
		}
	}
	return d.Circuits
}

// wireEach adds an input for each mover.
func wireEach(config *control.Config, signal string) (inputs []int) {
	for _, m := range config.Plant.Movers {
		inputs = append(inputs, len(config.Tags))
		config.Tags = append(config.Tags, m.Name+"_"+signal)
	}
	return inputs
}

// start requests a run, and goes on for some seconds.
func (s *shift) start(seconds int) {
	s.t.Helper()
	s.run(5)
	s.Request = true
	s.run(seconds)
}

func (s *shift) order(order audit.Order) (refusal string) {
	s.Scan.Orders = []audit.Order{order}
	s.run(1)
	refusal, s.Scan.Orders = s.Scan.Orders[0].Refusal, nil
	return refusal
}

func (s *shift) firstRunning() int {
	return slices.IndexFunc(s.commands, func(speed float64) bool { return speed > 0 })
}

func TestWaterAboveTheCrestIsNoLostSensor(t *testing.T) {
	s := templateShift(t, "well")
	s.start(400)
	s.Process.Stores[0].Inflow = 150
	overCrest := 0.0
	s.tamper = func(inputs []fieldbus.Sample) {
		if s.Process.Stores[0].Spilled > 0 {
			overCrest = min(overCrest+0.002, 0.2)
			inputs[s.Config.Level[0]].Value += overCrest
		}
	}
	s.run(1500)
	load, bearable := s.Controller.Load(0, model.Upper)
	if overCrest < 0.2 || slices.Min(s.commands) < 1 || load < bearable || load > 200 {
		t.Errorf("at %v m over the crest the pumps run at %v, and the inflow is taken for %v L/s", overCrest, s.commands, load)
	}
}

func TestDriveThatFaultsForAMomentStopsNothing(t *testing.T) {
	for _, seconds := range []int{2, 15} {
		s := templateShift(t, "well")
		s.Process.Stores[0].Inflow = 35
		s.start(600)
		drive := &s.Process.Movers[s.firstRunning()]
		drive.Unavailable, drive.Speed = true, 0 // it drops its output at once
		s.run(seconds)
		drive.Unavailable = false
		s.run(60)
		if s.firstRunning() < 0 || s.Controller.Belief.Model.Unavailable() != 0 {
			t.Errorf("after a fault of %d s they run at %v", seconds, s.commands)
		}
	}
}

// The site has nothing but running contacts, and the duty pump's starter trips.
func TestStandbyTakesThePlaceOfAPumpThatDisobeys(t *testing.T) {
	config := simtest.LevelsOnly(planttest.Template(t, "well"))
	config.Running = wireEach(&config, "running")
	s := newShift(t, config)
	s.Process.Stores[0].Inflow = 35
	s.start(600)
	duty := s.firstRunning()
	s.Process.Movers[duty].Unavailable = true
	s.run(5)
	if s.firstRunning() != 1-duty || !s.Controller.Failed.Has(duty) {
		t.Fatalf("they run at %v", s.commands)
	}
	s.Process.Movers[duty].Unavailable = false
	s.run(600)
	if !s.Controller.Belief.Model.Movers[duty].Unavailable {
		t.Error("the pump came back without a reset")
	}
	s.order(audit.Order{Kind: audit.ResetOrder})
	s.run(1)
	if s.Controller.Belief.Model.Unavailable() != 0 {
		t.Error("a reset did not put the pump back")
	}

	// With no pump left to stand in, a trip is what lets something else take over.
	for i := range s.Process.Movers {
		s.Process.Movers[i].Unavailable = true
	}
	for range 600 {
		s.Step(nil)
	}
	if s.Controller.Trip.Code != control.DriveDisagrees {
		t.Errorf("the controller is %s, with the trip %+v", s.Scan.State, s.Controller.Trip)
	}
}

func TestPumpThatComesBackDoesNotRestartInManual(t *testing.T) {
	s := templateShift(t, "well")
	s.Process.Stores[0].Inflow = 35
	s.start(600)
	s.order(audit.Order{Kind: audit.ModeOrder, Target: "manual"})
	pump := s.firstRunning()
	s.Process.Stores[0].Inflow, s.Process.Movers[pump].Unavailable = 2, true
	s.run(600)
	refusal := s.order(audit.Order{Kind: audit.MoveOrder, Target: s.Config.Plant.Movers[pump].Name, Value: 1})
	s.Process.Movers[pump].Unavailable = false
	s.run(60)
	if s.firstRunning() >= 0 || !strings.Contains(refusal, "is not available") {
		t.Errorf("they run at %v, and a move was answered with %q", s.commands, refusal)
	}
}

func TestPumpInHandIsNoLostSensor(t *testing.T) {
	config := simtest.LevelsOnly(planttest.Template(t, "well"))
	config.Available = wireEach(&config, "available")
	s := newShift(t, config)
	s.Process.Stores[0].Inflow = 2
	s.start(100)
	s.tamper = func(inputs []fieldbus.Sample) { inputs[config.Available[1]].Value = 0 }
	s.run(2)
	s.Process.Upsets = []sim.Upset{sim.StoreUpset(0, 1e9, 0, -55)} // what that pump gives at full speed
	s.run(200)
}

const twoLifts = `format = 1
units = { level = "m" }
envelope = { gain = 0.05, level_error = 0.02, side_flow = 0, side_volume = 0 }
[stores]
first = { area = 40, height = 3, limits = [0.3, 2.8], setpoint = 1.4, level_noise = 0.002, inflow = { usual = 10, range = [0, 12] } }
second = { area = 2, height = 3, limits = [0.3, 2.8], setpoint = 1.4, level_noise = 0.002 }
[movers]
transfer = { from = "first", to = "second", gain = 20, ramp = 0.2, lag = 1 }
outfall = { from = "second", gain = 30, speeds = [15, 50], ramp = 0.2, lag = 1 }
[groups]
outfalls = { movers = ["outfall"] }
`

func TestNeighbourStopsFillingAStoreThatHasLostItsPump(t *testing.T) {
	config := simtest.LevelsOnly(checked(t, twoLifts)[0])
	config.Available = wireEach(&config, "available")
	s := newShift(t, config)
	s.start(600)
	s.Process.Movers[1].Unavailable = true
	highest := 0.0
	s.Stepped = func() { highest = max(highest, s.level(1)) }
	s.run(1800)
	if highest > 2.8 || highest < 2.5 || !s.Controller.Strained() {
		t.Errorf("the second store reached %v m", highest)
	}
}

func TestTakingOverTooManyPumpsStopsTheSurplus(t *testing.T) {
	s := templateShift(t, "station")
	theirs := []float64{1, 1, 1, 1, 1, 1, 0}
	s.run(120, theirs...)
	s.Request = true
	s.run(2, theirs...)
	running := model.Running(&s.Config.Plant.Groups[0], s.commands)
	if running != 4 || s.commands[0]+s.commands[3] > 0 {
		t.Errorf("they run at %v, and the two weakest should have stopped", s.commands)
	}
}

func TestTakingOverOnAnotherCircuitKeepsThePumpsRunning(t *testing.T) {
	text := strings.Replace(string(planttest.Text(t, "well")), "min_on = 60", "min_on = 200", 1)
	circuits := checked(t, text+"[circuits.a.duty]\nlag = 2\n[circuits.b.duty]\nlag = 3\n")
	config := simtest.LevelsOnly(circuits[0])
	config.TakeOver, config.Speed = true, wireEach(&config, "speed")
	config.Circuits, config.Selector, config.Tags = circuits, len(config.Tags), append(config.Tags, "circuit")
	s := newShift(t, config)
	s.tamper = func(inputs []fieldbus.Sample) { inputs[config.Selector].Value = 2 }
	s.run(400, 0, 0)
	s.run(40, 0.9, 0)
	s.Request = true
	s.run(1, 0.9, 0)
	if s.Controller.Circuit != "b" || s.Scan.Output[0] < 0.88 {
		t.Errorf("on circuit %s they run at %v", s.Controller.Circuit, s.Scan.Output)
	}
}

// A run replays from the state that was saved before it, whatever the controller has been through.
func TestSavedStateDecidesAsTheControllerDoes(t *testing.T) {
	for _, template := range []string{"well", "quadruple-nmp"} {
		s := templateShift(t, template)
		s.Process.Fill(0, 0.4*s.Config.Plant.Stores[0].Setpoint)
		s.start(900)
		s.Request, s.Process.Stores[0].Inflow = false, 0
		s.run(600)
		for s.Controller.Estimate.Stores[0].Inflow > 0 { // a zero must not come back as the usual inflow
			s.run(1)
		}
		s.Controller.Belief.ForgetTimes()

		saved, twin := s.Controller.Save(), control.New(s.Config)
		if err := twin.Restore(saved); err != nil || twin.Save() != saved {
			t.Fatalf("%s: the state does not come back as it was: %v", template, err)
		}
		s.Request, s.Process.Stores[0].Inflow = true, s.Config.Plant.Stores[0].Inflow.Range.High
		for second := range 900 {
			s.run(1)
			scan := audit.Scan{Elapsed: 1, Inputs: s.Scan.Inputs}
			twin.Sense(&scan)
			twin.Decide(&scan)
			if !slices.Equal(scan.Output, s.Scan.Output) {
				t.Fatalf("%s: after %d s the controller gives %v, and its twin %v", template, second, s.Scan.Output, scan.Output)
			}
		}
	}
}

const tower = `format = 1
units = { level = "m", volume = "m3", flow = "m3/h" }
envelope = { gain = 0.08, head = 2, level_error = 0.03, side_flow = 0, side_volume = 0 }
[stores.tower]
area = 20
height = 6
elevation = 35
limits = [1.5, 5.8]
ideal = [4, 5.5]
setpoint = 4.8
level_noise = 0.005
demand = { usual = 35, range = [0, 90] }
[movers.bore]
kind = "on-off"
to = "tower"
suction = -28
submerged = true
pump = [[0, 100], [60, 80], [100, 45]]
lag = 3
`

// A tower is there for the hours in which the town draws more than the borehole gives. A fire draws more still.
func TestDemandBeyondThePumpIsBorneWithoutATrip(t *testing.T) {
	s := newShift(t, simtest.LevelsOnly(checked(t, tower)[0]))
	flow := s.Config.Plant.Units.Flow
	s.start(600)
	s.Process.Stores[0].Demand = flow.In(300)
	for s.level(0) > 1.5 {
		s.run(1)
	}
	load, bearable := s.Controller.Load(0, model.Lower)
	if s.commands[0] != 1 || load < flow.In(250) || bearable > flow.In(75) || bearable < flow.In(60) {
		t.Errorf("the pump runs at %v, for a demand of %s of which it carries %s", s.commands, flow.Format(load), flow.Format(bearable))
	}
	s.Process.Stores[0].Demand = flow.In(35)
	s.run(3 * 3600)
	if s.level(0) < 4 {
		t.Errorf("the level is back only to %v m", s.level(0))
	}
}

const stormTank = `format = 1
units = { level = "m" }
envelope = { gain = 0.1, head = 0.4, level_error = 0.03, side_flow = 0, side_volume = 0 }
[stores]
well = { area = 12, height = 4, limits = [0.4, 4], ideal = [0.9, 2.2], setpoint = 1.5, level_noise = 0.005, overflow = "storm", inflow = { usual = 20, range = [0, 150] } }
storm = { area = 50, elevation = 4, height = 3.5, limits = [0, 3.5], setpoint = 0.2, level_noise = 0.005, overflow = "lost" }
[movers]
pump = { kind = "on-off", from = "well", discharge = 14, pump = [[0, 26], [40, 21.5], [85, 10]], lag = 2 }
back = { from = "storm", to = "well", valve = { kv = 150 }, stroke = 60 }
`

func TestStormTankIsReturnedAfterTheStorm(t *testing.T) {
	s := newShift(t, simtest.LevelsOnly(checked(t, stormTank)[0]))
	s.start(1800)
	s.Process.Stores[0].Inflow = 140
	for range 1800 {
		s.run(1)
		if s.commands[1] > 0 && s.Process.Stores[0].Spilled > 0 {
			t.Fatal("the valve returns water while the well runs over")
		}
	}
	stored := s.level(1)
	s.Process.Stores[0].Inflow = 20
	s.run(4 * 3600)
	if stored < 1 || s.level(1) > 0.3 || s.starts > 30 {
		t.Errorf("the tank went from %.2f to %.2f m, with %d starts", stored, s.level(1), s.starts)
	}
}
