package site_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/safety"
)

var releasedTemplates = []string{"cip", "cip-plc", "bulk", "tanks"}

func open(t *testing.T, template string, overrides ...string) *site.Site {
	t.Helper()
	return sitetest.Open(t, sitetest.Write(t, template), overrides...)
}

func TestStationIsWiredAsDocumented(t *testing.T) {
	s := open(t, "station")
	c := &s.Control
	var needed []string
	for _, k := range c.Needed() {
		needed = append(needed, c.Tags[k])
	}
	if !slices.Equal(needed, []string{"level", "estop_released", "control_offered"}) {
		t.Errorf("a run needs %q", needed)
	}
	if s.Inputs[1] != (audit.Input{Tag: "discharge_flow", Unit: "m3/h", Role: audit.MainFlow, Of: "discharge"}) {
		t.Errorf("the meter is %+v", s.Inputs[1])
	}
	got := fmt.Sprintf("%v %v %.4g L %.4g L/s %.4g", c.TakeOver, s.Wiring.Full[6],
		c.Gauge(c.Level[0]).In(400), c.Gauge(c.Flow[6]).In(3600), c.Gauge(c.Speed[6]).In(47.5))
	if got != "true 50 3.5e+05 L 1000 L/s 0.95" {
		t.Errorf("got %s", got)
	}
	var requests []string
	for _, r := range s.Devices[0].ModbusConfig().Plan().Requests {
		requests = append(requests, fmt.Sprint(r.Function, r.Address, r.Count))
	}
	if !slices.Equal(requests, []string{"4 0 25", "16 0 9"}) {
		t.Errorf("a scan's requests are %q", requests)
	}
}

func TestMistakesInHydraulicSites(t *testing.T) {
	const command = `"output-word", address = 0, range = [0, 50], unit = "Hz"`
	wantMistakes(t, "well", []mistake{
		{"site.toml", `[5.5, 0]`, `[4, 0]`, "leaving the limits [0.5, 4.2] of well; give the sensor's range in m"},
		{"site.toml", `[5.5, 0]`, `[5.5, 0.6]`, "cannot show the level leaving the limits"},
		{"site.toml", `[5.5, 0]`, `[500, 0]`, "one step of this signal is 0.122 m"},
		{"site.toml", `[5.5, 0]`, `[5, 5]`, "needs two different numbers"},
		{"site.toml", `unit = "m" `, `unit = "bar" `, "is not a unit of level; use one of: m, cm"},
		{"site.toml", `unit = "L/s"`, `unit = "m"`, "is not a unit of flow; use one of: L/s"},
		{"site.toml", command, `"output-word", address = 0, range = [0, 50]`, `write [0, 1], or add unit = "Hz"`},
		{"site.toml", command, `"output-word", address = 0, range = [0, 1], unit = "Hz"`, "write [0, 50]"},
		{"site.toml", command, `"output-word", address = 0, range = [30, 50], unit = "Hz"`, "must reach from 0"},
		{"site.toml", command, `"output-word", address = 0, range = [50, 0], unit = "Hz"`, "write the low end first"},
		{"site.toml", command, `"output-word", address = 0, range = [0, 1450], unit = "rpm"`, "has speeds in Hz"},
		{"site.toml", `range = [0, 55], unit = "Hz"`, `range = [0, 55]`, `or add unit = "Hz"`},
		{"site.toml", `[mains.rising]`, `[mains.raising]`, "use one of: rising"},
		{"site.toml", `flow = "rising_flow"`, `flow = "level"`, "already used by stores.well.level"},
		{"site.toml", `available = "duty_available"`, `available = "rising_flow"`, "there is no input bit rising_flow"},
		{"site.toml", `take_over = true`, `take_over = "yes"`, "write true or false"},
	})
	wantMistakes(t, "station", []mistake{
		{"site.toml", `[0, 15000]`, `[15000, 0]`, "such as raw = [0, 15000]"},
		{"site.toml", `range = [0, 6553.5]`, `range = [0, 100]`, "correct the range or the power law"},
	})
	wantMistakes(t, "cip", []mistake{
		{"site.toml", `frozen_after = 10`, `inflow = "level"`, "gives tank no inflow; describe it there"},
		{"site.toml", `unit = "L"`, `unit = "m"`, "give it an area and a height"},
		{"site.toml", `# [alarms]`, `[mains.rising]`, "the plant file has no mains"},
	})
}

// One step is the same volume at any level, and the error that the plant file allows is least on the benching.
func TestResolutionIsJudgedAtTheWorstLevel(t *testing.T) {
	path := sitetest.Write(t, "well")
	inCubicMetres := []string{"tags.level.unit=m3", "stores.well.frozen_after=0"}
	sitetest.Open(t, path, append(inCubicMetres, "tags.level.range=[0, 1200]")...)
	_, err := site.Load(path, append(inCubicMetres, "tags.level.range=[0, 1300]"))
	const want = "0.317 m³, more than the plant file's envelope.level_error (0.3 m³)"
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestUnstatedUnitsAreThePlantFiles(t *testing.T) {
	s := open(t, "station", "tags.level.unit=", "tags.level.range=[0, 15]", "tags.level.raw=[0, 15000]",
		"tags.discharge_flow.unit=", "tags.p11_command.unit=%", "tags.p11_command.range=[0, 100]")
	if s.Inputs[0].Unit != "m" || s.Inputs[1].Unit != "m³/h" || s.Wiring.Full[0] != 100 {
		t.Errorf("the inputs are %v, and full speed is %v", s.Inputs[:2], s.Wiring.Full)
	}
}

func TestARunCanDoWithoutTheDeviceOfAMeter(t *testing.T) {
	path := sitetest.Write(t, "well")
	rewrite(t, path, func(text string) string { return text + meter })
	s := sitetest.Open(t, path, "stores.well.inflow=flow")
	if s.Devices[1].Use != bank.Useful || s.Inputs[s.Control.Inflow[0]].Role != audit.Inflow {
		t.Errorf("its use is %v, and the inputs are %v", s.Devices[1].Use, s.Inputs)
	}
}

func TestRecordedSiteDecidesAsTheLoadedOne(t *testing.T) {
	sites := []*site.Site{
		open(t, "well", "run.take_over=false", "tags.level.unit=", "tags.rising_flow.unit="),
		open(t, "well", "movers.duty.available=", "movers.duty.running=duty_available", "mains.rising.flow=",
			"stores.well.inflow=rising_flow"),
		open(t, "cip", "run.take_over=true", "tags.supply_speed.unit=Hz"),
	}
	for _, template := range append(releasedTemplates, "station", "well", "quadruple", "quadruple-nmp") {
		sites = append(sites, open(t, template))
	}
	for _, s := range sites {
		recorded, err := site.Recorded(s.Snapshot("", s.Control.Plant.Circuit))
		if err != nil {
			t.Fatal(s.Name, err)
		}
		want := s.Control
		want.Mode = "" // it is in the snapshot's state
		if len(want.Circuits) == 0 {
			want.Selector = safety.Unwired
		}
		samePlant := cmp.Comparer(func(a, b *plant.Plant) bool { return a.Fingerprint() == b.Fingerprint() })
		ignored := cmp.Options{
			cmpopts.IgnoreUnexported(safety.Condition{}),
			cmpopts.IgnoreFields(want, "Sequence.Recipes"),
		}
		diff := cmp.Diff(want, recorded.Control, samePlant, ignored)
		if diff != "" {
			t.Errorf("%s: %s", s.Name, diff)
		}
	}
}

func TestTakingOverIsTheDefaultOnlyWithAGroupOrAnInflow(t *testing.T) {
	for _, template := range append(releasedTemplates, "quadruple") {
		if open(t, template).Control.TakeOver {
			t.Errorf("%s takes over", template)
		}
	}
	path := sitetest.Write(t, "well")
	rewrite(t, path, func(text string) string { return strings.Replace(text, "take_over = true", "", 1) })
	s := sitetest.Open(t, path)
	if !s.Control.TakeOver || !strings.Contains(s.Effective, "take_over = true") {
		t.Errorf("the well's effective site is\n%s", s.Effective)
	}

	older := s.Snapshot("", s.Control.Plant.Circuit)
	older.Site = strings.Replace(older.Site, "take_over = true", "", 1)
	recorded, err := site.Recorded(older)
	if err != nil || recorded.Control.TakeOver {
		t.Errorf("a log without the key takes over; %v", err)
	}
}

func TestNewAlarmsTakeNoNameFromAReleasedSite(t *testing.T) {
	for _, template := range releasedTemplates {
		for _, a := range open(t, template).Alarms {
			if a.Kind > site.SignalAlarm {
				t.Errorf("%s has %s", template, a.Name)
			}
		}
	}
	open(t, "cip", `alarms.strained.when=level > 1`, `alarms.tank_overload.when=level > 1`)

	delays := map[string]time.Duration{}
	for _, a := range open(t, "well").Alarms {
		delays[a.Name] = a.OnDelay
	}
	for name, seconds := range map[string]float64{"well_overload": 60, "rising_flow_bad": 10, "level_bad": 2} {
		if delays[name].Seconds() != seconds {
			t.Errorf("%s waits %v", name, delays[name])
		}
	}
}
