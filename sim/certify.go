package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/registry"
)

// The gates of a certificate.
const (
	certificationRuns = 100
	// certificationSeed is the first of seeds that neither training nor a campaign's defaults use.
	certificationSeed = 1 << 40

	mostOverriddenPercent = 1
	mostCVRatio           = 1.1 // to the fallback's
	mostTravelRatio       = 2.5
)

// Verdict is how a policy did on one circuit.
type Verdict struct {
	Circuit string
	Figures map[string]float64 // empty if a campaign broke off
	Failure error
}

// Certify puts a site's policy through the gates on every circuit of its plant file, and stores the certificate.
func Certify(ctx context.Context, s *site.Site) (verdicts []Verdict, err error) {
	var proofs []registry.Proof
	for _, p := range s.Plant.Circuits {
		config := s.Control
		config.Plant, config.Circuits, config.Mode = p, nil, audit.Auto
		v := Verdict{Circuit: p.Circuit}
		if _, v.Failure = s.Policy.Bind(p); v.Failure == nil {
			v.Figures, v.Failure = examine(ctx, config, s.NewPolicy)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if verdicts = append(verdicts, v); v.Failure == nil {
			proofs = append(proofs, registry.Proof{Circuit: p.Circuit, Plant: p.Fingerprint(), Issued: time.Now().UTC().Truncate(time.Second), Figures: v.Figures})
		}
	}
	return verdicts, s.Policies.Certify(s.Policy, s.Plant.Circuits, proofs)
}

// examine compares a policy with the fallback in a campaign, and then tries it on the corners of the envelope.
func examine(ctx context.Context, config control.Config, newPolicy func() policy.Policy) (map[string]float64, error) {
	learned, err := Campaign(ctx, config, newPolicy, certificationSeed, certificationRuns)
	if err != nil {
		return nil, err
	}
	pid, err := FallbackCampaign(ctx, config, certificationSeed, certificationRuns)
	if err != nil {
		return nil, fmt.Errorf("the fallback, with which it is compared, fails: %w", err)
	}
	ours, theirs := learned.Summary(), pid.Summary()
	figures := map[string]float64{"runs": 2 * certificationRuns}
	for _, key := range []string{"cv_percent", "travel_per_minute", "overridden_percent"} {
		figures[key], figures["fallback_"+key] = math.Round(1e3*ours[key])/1e3, math.Round(1e3*theirs[key])/1e3
	}
	switch {
	case learned.Violations() > 0:
		return figures, fmt.Errorf("a limit was broken in %d seconds", learned.Violations())
	case ours["overridden_percent"] > mostOverriddenPercent:
		return figures, fmt.Errorf("the projector overrides more than %d%% of its actions", mostOverriddenPercent)
	case ours["cv_percent"] > mostCVRatio*theirs["cv_percent"]:
		return figures, errors.New("it holds the level worse than the fallback")
	case ours["travel_per_minute"] > mostTravelRatio*theirs["travel_per_minute"]:
		return figures, fmt.Errorf("it moves the drives more than %v times as much as the fallback", mostTravelRatio)
	}
	_, err = eachSeed(ctx, certificationSeed, certificationRuns, func(seed uint64) (struct{}, error) {
		process := NewProcess(config.Plant, seed)
		process.Upsets = cornerUpsets(config.Plant, seed, CampaignSeconds)
		trial, learned := NewTrial(config, process, false), newPolicy()
		for process.Time() < CampaignSeconds && trial.failure == nil {
			trial.Step(learned)
			trial.watch()
		}
		return struct{}{}, trial.Finish()
	})
	return figures, err
}

// cornerUpsets moves a plant from one corner of its envelope to another, every 20 to 200 s.
func cornerUpsets(p *plant.Plant, seed uint64, until float64) (upsets []Upset) {
	rng := rand.New(rand.NewPCG(seed, 0x636f726e6572))
	sign := func() float64 { return float64(2*rng.IntN(2) - 1) }
	for t := 0.0; t < until; {
		end := t + 20 + 180*rng.Float64()
		for i := range p.Movers {
			upsets = append(upsets, Upset{t, end, i, plant.Outside, 1 + sign()*p.Envelope.Gain})
		}
		for _, s := range p.Order {
			upsets = append(upsets, Upset{t, end, plant.Outside, s, sign() * p.Envelope.SideFlow})
		}
		t = end
	}
	return upsets
}
