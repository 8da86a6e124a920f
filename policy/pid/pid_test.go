package pid

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/estimate"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/policy"
)

// rig closes the loop around a simulated plant, with exact readings and no projector.
type rig struct {
	*PID
	truth  *model.Model
	seen   policy.Observation
	speeds []float64
	blind  bool // the level readings are bad
}

func newRig(p *plant.Plant) *rig {
	return &rig{
		PID: New(p), truth: model.New(p, plant.Period), speeds: make([]float64, len(p.Movers)),
		seen: policy.Observation{
			First: true, Elapsed: 1,
			Commands: make([]float64, len(p.Movers)), Levels: make([]estimate.Reading, len(p.Stores)),
			Model: model.New(p, plant.Period), Estimate: estimate.New(p, estimate.WithoutPower),
		},
	}
}

// scan reads the levels, lets decide set the speeds, and moves the plant.
func (r *rig) scan(decide func()) {
	o := &r.seen
	for s := range o.Levels {
		o.Levels[s] = estimate.Reading{Value: r.truth.Stores[s].Level, Good: true}
		if r.blind {
			o.Levels[s] = estimate.Reading{}
		}
		if o.First {
			o.Estimate.Fill(s, o.Levels[s].Value)
		}
	}
	o.Estimate.Correct(&estimate.Readings{Levels: o.Levels})
	decide()
	o.First = false
	copy(o.Commands, r.speeds)
	r.truth.Step(r.speeds)
	o.Model.Step(r.speeds)
	o.Estimate.Step(r.speeds)
}

func (r *rig) run(scans int) {
	for range scans {
		r.scan(func() { r.Propose(&r.seen, r.speeds) })
	}
}

// offset returns a level's distance from its setpoint, as a share of the width of its limits.
func (r *rig) offset(store int) float64 {
	s := &r.plant.Stores[store]
	return math.Abs(r.truth.Stores[store].Level-s.Setpoint) / s.Limits.Width()
}

func TestLevelsReachTheirSetpointsDespiteWrongGains(t *testing.T) {
	for name, p := range map[string]*plant.Plant{
		"storage":       planttest.Circuit(t, "storage"),
		"mixing":        planttest.Circuit(t, "mixing"),
		"uht":           planttest.Circuit(t, "uht"),
		"quadruple":     planttest.Template(t, "quadruple"),
		"quadruple-nmp": planttest.Template(t, "quadruple-nmp"),
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				rng := rand.New(rand.NewPCG(seed, 0))
				r := newRig(p)
				for i := range p.Movers {
					r.truth.Movers[i].Gain = 0.9 + 0.2*rng.Float64()
				}
				for s, store := range p.Stores {
					r.truth.Fill(s, store.Setpoint+0.2*store.Limits.Width()*(rng.Float64()-0.5))
				}
				r.run(4000)
				for s, store := range p.Stores {
					if !store.Floats && !(r.offset(s) < 0.03) {
						t.Errorf("seed %d: %s is off by %.3f of its limits", seed, store.Name, r.offset(s))
					}
				}
			}
		})
	}
}

func TestTakingOverCausesNoBump(t *testing.T) {
	p := planttest.Circuit(t, "storage")
	balancer := p.Mover("return")
	r := newRig(p)
	r.truth.Movers[balancer].Gain = 0.8 // so the speed that holds the level is not the one that the file gives
	other := New(p)
	for range 600 {
		r.scan(func() {
			r.Follow(&r.seen)
			other.Propose(&r.seen, r.speeds)
		})
	}
	before := r.speeds[balancer]
	for scan := range 10 {
		r.run(1)
		if math.Abs(r.speeds[balancer]-before) > 0.005 {
			t.Fatalf("scan %d: the speed has gone from %.3f to %.3f", scan, before, r.speeds[balancer])
		}
	}
}

func TestLoopDoesNotWindUpAtFullSpeed(t *testing.T) {
	p := planttest.Circuit(t, "storage")
	r := newRig(p)
	r.run(300)
	r.truth.Stores[0].Side = 4 // more than the return pump can take
	r.run(1000)
	speed := r.speeds[p.Mover("return")]
	if speed < 0.99 {
		t.Fatalf("the return pump is at %.2f, want full speed", speed)
	}
	r.truth.Stores[0].Side = 0
	for range 1000 {
		r.run(1)
		if r.truth.Stores[0].Level < p.Stores[0].Limits.Low {
			t.Fatal("the level undershoots its low limit")
		}
	}
}

func TestBadReadingsAreNotTakenForAnEmptyTank(t *testing.T) {
	r := newRig(planttest.Circuit(t, "storage"))
	r.run(600)
	r.blind = true
	r.run(60)
	if !(r.offset(0) < 0.05) {
		t.Errorf("the level is off by %.3f of its limits", r.offset(0))
	}
}

func TestFirstObservationForgetsTheLastRun(t *testing.T) {
	for _, template := range []string{"cip", "well", "quadruple"} {
		p := planttest.Template(t, template)
		earlier := newRig(p)
		earlier.truth.Stores[0].Side = 0.2 * p.Throughput(0)
		earlier.run(900)

		fresh, used := newRig(p), newRig(p)
		used.PID = earlier.PID
		for scan := range 900 {
			fresh.run(1)
			used.run(1)
			if !slices.Equal(fresh.speeds, used.speeds) {
				t.Fatalf("%s, scan %d: %v, and after another run %v", template, scan, fresh.speeds, used.speeds)
			}
		}
	}
}

func TestStagedPumpsKeepTheirRulesAtAnyInflow(t *testing.T) {
	p := planttest.Template(t, "well")
	const hours = 4
	for _, c := range []struct {
		name        string
		inflow      float64 // L/s
		unavailable bool    // the first pump is
	}{
		{"trickle", 4, false},
		{"usual", 25, false},
		{"storm", 58, false},
		{"first pump out", 25, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(p)
			r.truth.Stores[0].Inflow = c.inflow
			r.seen.Model.Movers[0].Unavailable = c.unavailable
			starts := make([]int, len(p.Movers))
			for scan := range hours * 3600 {
				before := slices.Clone(r.truth.Movers)
				r.run(1)
				if !p.Stores[0].Limits.Contains(r.truth.Stores[0].Level) {
					t.Fatalf("scan %d: the level is beyond its limits", scan)
				}
				for i, speed := range r.speeds {
					if speed != 0 && !(speed >= p.Movers[i].MinSpeed && speed <= 1) {
						t.Fatalf("scan %d: pump %d cannot run at %v", scan, i, speed)
					}
					switched := (speed > 0) != (before[i].Command > 0)
					if switched && before[i].Held < 60 {
						t.Fatalf("scan %d: pump %d is switched after %v s", scan, i, before[i].Held)
					}
					if switched && speed > 0 {
						starts[i]++
					}
				}
			}
			if slices.Max(starts) == 0 || slices.Max(starts) > 12*hours || c.unavailable && starts[0] > 0 {
				t.Errorf("the pumps started %v times", starts)
			}
		})
	}
}

// With one state and one input, the Riccati equation is a quadratic that can be solved by hand.
func TestQuadraticRegulatorSolvesTheScalarCase(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	scalar := func(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }
	for range 100 {
		a, b := 3*rng.Float64()-1.5, 0.1+rng.Float64()
		q, price := 0.1+rng.Float64(), 0.1+10*rng.Float64()
		linear := price*(1-a*a) - q*b*b
		cost := (math.Sqrt(linear*linear+4*b*b*q*price) - linear) / (2 * b * b)
		want := a * b * cost / (price + b*b*cost)

		gain := quadraticRegulator(scalar(a), scalar(b), scalar(q), price).At(0, 0)
		if !(math.Abs(gain-want) < 1e-9) {
			t.Errorf("a %v, b %v, q %v, price %v: the gain is %v, want %v", a, b, q, price, gain, want)
		}
	}
}
