package calibrate

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/internal/testkit/runstest"
)

// trueMeter reads the true flow of the supply in every second of some runs.
func trueMeter(all ...*runstest.Run) *Meter {
	meter := &Meter{name: "reference"}
	for _, r := range all {
		for second, flows := range r.Flows {
			wall := r.Records[2+second].Wall
			meter.readings = append(meter.readings, reading{float64(wall.UnixMicro()) / 1e6, flows[0]})
		}
	}
	return meter
}

// inTurn puts runs an hour apart in one history.
func inTurn(all ...*runstest.Run) (records []*audit.Record) {
	for n, r := range all {
		for _, rec := range r.Records {
			rec.Wall = rec.Wall.Add(time.Duration(n) * time.Hour)
			rec.Plant += time.Duration(n) * time.Hour
		}
		records = append(records, r.Records...)
	}
	return records
}

func TestFitFindsTheTrueErrorOfThePowerSignals(t *testing.T) {
	for _, powerError := range []float64{-0.08, 0, 0.1} {
		r := runstest.Simulate(t, runstest.Scenario{PowerError: powerError})
		all, err := Fit(runstest.Log(r.Records...), logfile.Filter{}, trueMeter(r), "supply")
		if err != nil || len(all) != 1 {
			t.Fatalf("with the power %v off: %v, %v", powerError, all, err)
		}
		c := all[0]
		for _, mover := range []string{"supply", "return"} {
			if math.Abs(c.Drives[mover].Scale-(1+powerError)) > 0.01 {
				t.Errorf("with the power %v off, the %s has the scale %v", powerError, mover, c.Drives[mover].Scale)
			}
		}
		if c.After > 1 || c.Before < 50*math.Abs(powerError) {
			t.Errorf("with the power %v off, an error of %v%% becomes %v%%", powerError, c.Before, c.After)
		}
		if c.Mover != "supply" || c.Meter != "reference" || !c.Date.Equal(r.Records[1].Wall) {
			t.Errorf("got %+v", c)
		}
	}
}

func TestCalibrationCorrectsAWashThatWasNotMetered(t *testing.T) {
	first := runstest.Simulate(t, runstest.Scenario{PowerError: 0.1})
	later := runstest.Simulate(t, runstest.Scenario{PowerError: 0.1, Seed: 1})
	records := inTurn(first, later)
	all, err := Fit(runstest.Log(records...), logfile.Filter{}, trueMeter(first), "supply")
	if err != nil {
		t.Fatal(err)
	}
	volumeError := func(calibrations runs.Calibrations) float64 {
		var estimated, truth float64
		for run, err := range runs.Split(runstest.Log(later.Records...), logfile.Filter{}, nil) {
			if err != nil {
				t.Fatal(err)
			}
			calibrations.Correct(run)
			for second, e := range ekf.Smooth(run.Series).Flows[0] {
				estimated += e.Value
				truth += later.Flows[second][0]
			}
		}
		return math.Abs(estimated/truth - 1)
	}
	before, after := volumeError(nil), volumeError(all)
	if !(before > 0.05 && after < 0.01) {
		t.Errorf("an error of %.3f in the volume becomes %.3f", before, after)
	}
}

func TestEachCircuitIsFittedAlone(t *testing.T) {
	good := runstest.Simulate(t, runstest.Scenario{Circuit: "uht", Seconds: 300, PowerError: 0.05})
	brief := runstest.Simulate(t, runstest.Scenario{Circuit: "storage", Seconds: 100})
	records := inTurn(brief, good)
	all, err := Fit(runstest.Log(records...), logfile.Filter{}, trueMeter(brief, good), "supply")
	if len(all) != 1 || all[0].Circuit != "uht" || math.Abs(all[0].Drives["supply"].Scale-1.05) > 0.01 {
		t.Errorf("got %+v", all)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "circuit storage: the meter saw only") {
		t.Errorf("got the error %v", err)
	}
}

func TestFitRefusesWhatNoScaleExplains(t *testing.T) {
	for _, c := range []struct {
		name, mover string
		noPower     bool
		alter       func(second int, r *reading)
		says        string // empty if there is neither an error nor a calibration
	}{
		{name: "unknown mover", mover: "booster", says: `no mover "booster"`},
		{name: "no power reading", mover: "supply", noPower: true, says: "no power reading of supply"},
		{
			name: "m³/h taken for L/s", mover: "supply", says: "check the meter's unit",
			alter: func(_ int, r *reading) { r.flow *= 3.6 },
		},
		{
			name: "a meter on another line", mover: "supply", says: "check the meter's clock and place",
			alter: func(second int, r *reading) { r.flow *= 1 + 0.2*math.Sin(float64(second)/10) },
		},
		{
			name: "a clock an hour fast", mover: "supply",
			alter: func(_ int, r *reading) { r.unixTime += 3600 },
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := runstest.Simulate(t, runstest.Scenario{Seconds: 300, NoPower: c.noPower})
			meter := trueMeter(r)
			for second := range meter.readings {
				if c.alter != nil {
					c.alter(second, &meter.readings[second])
				}
			}
			all, err := Fit(runstest.Log(r.Records...), logfile.Filter{}, meter, c.mover)
			if len(all) > 0 || (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
				t.Errorf("want no calibration and %q, got %+v and %v", c.says, all, err)
			}
		})
	}
}

func TestSimulatedAndRealRunsShareNoCalibration(t *testing.T) {
	actual := runstest.Simulate(t, runstest.Scenario{Seconds: 200})
	rehearsed := runstest.Simulate(t, runstest.Scenario{Seconds: 200})
	rehearsed.Records[100].Simulated = true
	records := inTurn(actual, rehearsed)
	all, err := Fit(runstest.Log(records...), logfile.Filter{}, trueMeter(actual, rehearsed), "supply")
	if len(all) > 0 || err == nil || !strings.Contains(err.Error(), "not all on the same pumps") {
		t.Errorf("got %+v and %v", all, err)
	}
}

func TestUnreadableLogGivesNoCalibration(t *testing.T) {
	r := runstest.Simulate(t, runstest.Scenario{Seconds: 200})
	damaged := errors.New("damaged page")
	records := func(yield func(*audit.Record, error) bool) {
		for rec, err := range runstest.Log(r.Records...) {
			if !yield(rec, err) {
				return
			}
		}
		yield(nil, damaged)
	}
	all, err := Fit(records, logfile.Filter{}, trueMeter(r), "supply")
	if len(all) > 0 || !errors.Is(err, damaged) {
		t.Errorf("got %+v and %v", all, err)
	}
}
