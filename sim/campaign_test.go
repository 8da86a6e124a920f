package sim

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/edge/site/sitetest"
	"github.com/flyball-control/flyball/internal/planttest"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/qnet"
	"github.com/flyball-control/flyball/policy/train"
)

func campaign(t *testing.T, s *site.Site, newPolicy func() policy.Policy) Score {
	t.Helper()
	score, err := Campaign(t.Context(), s.Control, newPolicy, 100, 20)
	if err != nil {
		t.Fatal(err)
	}
	return score
}

func TestShippedPolicyBeatsTheFallback(t *testing.T) {
	for circuit, halfThePapers := range map[string]float64{"storage": 1.45, "mixing": 2.55, "uht": 2.65} {
		auto, fallback := sitetest.Load(t, "circuit="+circuit), sitetest.Load(t, "circuit="+circuit, "mode=fallback")
		learned, pid := campaign(t, auto, auto.NewPolicy), campaign(t, fallback, fallback.NewPolicy)
		if pid.Violations() > 0 || pid.CVPercent > halfThePapers || pid.TravelPerMinute > 0.45 {
			t.Errorf("%s: the fallback scores %+v", circuit, pid)
		}
		if learned.Violations() > 0 || learned.CVPercent > 0.75*pid.CVPercent || learned.TravelPerMinute > 0.45 || learned.OverriddenPercent > 1 {
			t.Errorf("%s: the policy scores %+v, and the fallback a CV of %v", circuit, learned, pid.CVPercent)
		}
	}
}

func TestCampaignDoesNotScoreTheFallbackAsThePolicy(t *testing.T) {
	broken := func() policy.Policy {
		return policyFunc(func(_ *policy.Observation, speeds []float64) { speeds[0] = math.NaN() })
	}
	if _, err := Campaign(t.Context(), sitetest.Load(t).Control, broken, 0, 1); err == nil || !strings.Contains(err.Error(), "the policy failed") {
		t.Errorf("got %v", err)
	}
}

func TestScoreOfKnownSeconds(t *testing.T) {
	scorer := NewScorer(planttest.Circuit(t, "storage"))
	for k, row := range [][4]float64{{150, 2, 0.5, 0.5}, {90, 1.7, 0.6, 0.5}, {210, 3.1, 0.6, 0.3}, {150, 2, 0.6, 0.3}} {
		scorer.Add(&Truth{Levels: row[:1], Flows: []float64{row[1], 9}, Commands: row[2:]}, k == 0)
	}
	scorer.Watch(&Truth{Levels: []float64{20}})
	want := Score{
		CVPercent: 100 * math.Sqrt(1800) / 150, VolumeMean: 150, VolumeMin: 90, VolumeMax: 210, FlowMin: 1.7, FlowMax: 3.1,
		VolumeViolations: 3, FlowViolations: 1, IdealVolumePercent: 50, IdealFlowPercent: 50, TravelPerMinute: 4.5, OverriddenPercent: 25,
	}
	if diff := cmp.Diff(want, scorer.Score(), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
	want.VolumeViolations, want.FlowViolations = 6, 2
	if diff := cmp.Diff(want, combine([]Score{scorer.Score(), scorer.Score()}), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
}

func trainPolicy(t *testing.T, s *site.Site, steps int) *qnet.Frozen {
	t.Helper()
	frozen, _, err := train.Train(t.Context(), qnet.Design(s.Control.Plant, true), Training(s.Control, s.Plant.Circuits), train.Options{Seed: 5, Steps: steps})
	if err != nil {
		t.Fatal(err)
	}
	return frozen
}

func TestTrainingLearns(t *testing.T) {
	t.Parallel()
	s := sitetest.Load(t)
	frozen := trainPolicy(t, s, 6000)
	learned := campaign(t, s, func() policy.Policy {
		bound, _ := frozen.Bind(s.Control.Plant) // it was trained for this plant
		return bound
	})
	idle := campaign(t, s, func() policy.Policy { return policyFunc(func(*policy.Observation, []float64) {}) })
	if learned.Violations() > 0 || learned.CVPercent > 2 || idle.CVPercent < 3*learned.CVPercent {
		t.Errorf("the CV is %v after training, and %v for a policy that does nothing", learned.CVPercent, idle.CVPercent)
	}
}

func TestTrainingIsReproducible(t *testing.T) {
	t.Parallel()
	s := sitetest.Load(t)
	var texts [2][]byte
	for k := range texts {
		var err error
		if texts[k], err = trainPolicy(t, s, 200).Encode(); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(texts[0], texts[1]) {
		t.Error("one seed gave two policies")
	}
}

func BenchmarkCampaignRun(b *testing.B) {
	s := sitetest.Load(b, "circuit=uht")
	for b.Loop() {
		if _, err := scoreRun(s.Control, s.NewPolicy(), 100); err != nil {
			b.Fatal(err)
		}
	}
}

type policyFunc func(o *policy.Observation, speeds []float64)

func (f policyFunc) Propose(o *policy.Observation, speeds []float64) { f(o, speeds) }

// The rule is the simplest that serves the demand: half of a mover's range while its store is under 40% full.
func TestGoodRuleOnTheBulkLineIsLeftAlone(t *testing.T) {
	config := sitetest.Open(t, sitetest.Write(t, "bulk")).Control
	p := config.Plant
	rule := policyFunc(func(o *policy.Observation, speeds []float64) {
		for i, m := range p.Movers {
			if speeds[i] = p.Command(i, 0); o.Levels[m.To].Value < 0.4*p.Stores[m.To].Capacity {
				speeds[i] = p.Command(i, 0.5)
			}
		}
	})
	for _, config.Mode = range []audit.Mode{audit.Auto, audit.Fallback} {
		got, err := ThroughputCampaign(t.Context(), config, func() policy.Policy { return rule }, 100, 2)
		if t.Logf("%s: %+v", config.Mode, got); err != nil || got.Fitness < 14.8 || got.DeliveredPercent < 99.9 || got.OverflowLitres > 0 || got.OverriddenPercent >= 1 {
			t.Error(err)
		}
	}
}

func TestSimulatorFindsValuesThatLetARunStart(t *testing.T) {
	var overrides []string
	for name, address := range map[string]int{"bar": 1, "celsius": 2} {
		overrides = append(overrides, fmt.Sprintf(`tags.%s={device = "io", area = "input-word", address = %d, range = [-50, 100]}`, name, address))
	}
	config := sitetest.Load(t, append(overrides,
		`run.interlocks=["estop_released and not supply_healthy", "2 < bar < 2.5 and return_healthy", "level > 5"]`,
		`run.permissives=["celsius < -10 or celsius > 200", "celsius > -20"]`, "mode=fallback")...).Control
	loop := NewLoop(config, NewProcess(config.Plant, 1))
	loop.Request = true
	if loop.Step(nil); loop.Scan.State != audit.Starting {
		t.Error(loop.Scan.Cause)
	}
}
