package sim

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site/sitetest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
)

var hostileRuns = flag.Int("hostile-runs", 150, "runs on each circuit in TestHostilePolicies")

type policyFunc func(o *policy.Observation, speeds []float64)

func (f policyFunc) Propose(o *policy.Observation, speeds []float64) { f(o, speeds) }

// hostile returns a policy that is random, stuck in a corner, bang-bang, out of range or bent on the nearer limit.
func hostile(rng *rand.Rand) policy.Policy {
	corner := []float64{float64(rng.IntN(2)), float64(rng.IntN(2))}
	kind, halfPeriod, scans := rng.IntN(5), 1+rng.IntN(1<<rng.IntN(8)), 0
	return policyFunc(func(o *policy.Observation, speeds []float64) {
		scans++
		for i := range speeds {
			switch kind {
			case 0:
				speeds[i] = rng.Float64()
			case 1:
				speeds[i] = corner[i]
			case 2:
				speeds[i] = math.Abs(corner[i] - float64(scans/halfPeriod%2))
			case 3:
				speeds[i] = 1e6 * rng.NormFloat64()
			case 4:
				speeds[i] = float64(i)
				if o.Levels[0].Value > 150 {
					speeds[i] = 1 - speeds[i]
				}
			}
		}
	})
}

// edgeUpsets keeps the plant on the edge of its envelope and moves it from corner to corner.
// After the stop request, the side flow lasts for as long as the envelope allows.
func edgeUpsets(p *plant.Plant, rng *rand.Rand, stopAt float64) []Upset {
	var upsets []Upset
	sign := func() float64 { return float64(2*rng.IntN(2) - 1) }
	hold := math.Ldexp(5, rng.IntN(8))
	for t := 0.0; t < stopAt+600; {
		end := t + hold*(0.5+rng.Float64())
		for i := range p.Movers {
			upsets = append(upsets, Upset{t, end, i, plant.Outside, 1 + sign()*p.Envelope.Gain})
		}
		upsets = append(upsets, Upset{t, min(end, stopAt), plant.Outside, 0, sign() * p.Envelope.SideFlow})
		t = end
	}
	from := stopAt + 60*rng.Float64()*float64(rng.IntN(2))
	return append(upsets, Upset{from, from + p.Envelope.SideVolume/p.Envelope.SideFlow, plant.Outside, 0, sign() * p.Envelope.SideFlow})
}

func TestHostilePolicies(t *testing.T) {
	for _, circuit := range sitetest.Circuits {
		t.Run(circuit, func(t *testing.T) {
			t.Parallel()
			config := sitetest.Load(t, "circuit="+circuit).Control
			seen, scans := plant.Band{Low: math.Inf(1)}, 0
			for seed := range uint64(*hostileRuns) {
				rng := rand.New(rand.NewPCG(seed, 7))
				stopAt := float64(1 + rng.IntN(600))
				process := NewProcess(config.Plant, seed)
				process.Stores[0].Level = 130 + 40*rng.Float64()
				process.Upsets = edgeUpsets(config.Plant, rng, stopAt)
				loop, attacker := NewLoop(config, process), hostile(rng)
				for first := true; first || loop.Scan.State.Active(); first = false {
					loop.Request = process.Time() < stopAt
					loop.Step(attacker)
					if problem := broken(loop); problem != "" {
						t.Fatalf("seed %d at %v s (stop at %v s), %s: %s", seed, process.Time(), stopAt, loop.Scan.State, problem)
					}
					level := process.Stores[0].Level
					seen, scans = plant.Band{Low: min(seen.Low, level), High: max(seen.High, level)}, scans+1
				}
			}
			t.Logf("%d scans kept the level from %.1f to %.1f L", scans, seen.Low, seen.High)
			// A projector that simply ignored the policy would keep the limits too.
			if seen.Low > 110 || seen.High < 190 {
				t.Errorf("the policies only got the level from %.1f to %.1f L", seen.Low, seen.High)
			}
		})
	}
}

func broken(loop *Loop) string {
	p, scan := loop.Process.Plant(), &loop.Scan
	level, flow := loop.Process.Stores[0].Level, loop.Process.Movers[0].Flow
	switch {
	case scan.State == audit.Tripped || scan.State == audit.Stopping && loop.Request:
		return scan.Cause
	case !p.Stores[0].Limits.Contains(level):
		return fmt.Sprintf("level %.2f L", level)
	case flow > p.Movers[0].Limits.High || scan.State == audit.Running && flow < p.Movers[0].Limits.Low:
		return fmt.Sprintf("flow %.3f L/s", flow)
	}
	return ""
}
