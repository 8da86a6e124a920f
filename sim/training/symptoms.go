package training

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/cores"
	"github.com/flyball-control/flyball/maintain/condition"
	"github.com/flyball-control/flyball/maintain/watch"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/sim"
	"github.com/flyball-control/flyball/sim/closedloop"
)

// The conditions that a simulated part can be in.
const (
	healthy    = "healthy"
	worn       = "worn"       // a pump loses 10 to 25% of its flow
	restricted = "restricted" // a line passes 8 to 25% less than the envelope allows
	leaking    = "leaking"    // a store loses from half of the envelope's side flow to all of it, for good
)

const (
	// SymptomWindow outlasts the side flows that come and go in a healthy run.
	SymptomWindow = 120
	symptomRuns   = 2400
)

// A window has a fault's label once this share of it has the fault. Two side flows in a row can pass for a shorter leak.
var symptomShare = map[string]float64{worn: 0.5, restricted: 0.5, leaking: 0.75}

// ailment is a fault of one target, which is a mover or, after those, a store.
type ailment struct {
	target int
	class  string
	start  float64
}

// drawAilment gives a process a fault from some time on.
func drawAilment(process *sim.Process, target int, start float64, rng *rand.Rand) ailment {
	p, between := process.Plant(), func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	if store := target - len(p.Movers); store >= 0 {
		size := max(p.Envelope.SideFlow, p.Throughput(store)/5)
		process.Upsets = append(process.Upsets, sim.StoreUpset(start, math.Inf(1), store, -between(0.5, 1)*size))
		return ailment{target, leaking, start}
	}
	if rng.IntN(2) == 0 {
		process.Wear = append(process.Wear, sim.MoverUpset(start, math.Inf(1), target, between(0.1, 0.25)))
		return ailment{target, worn, start}
	}
	for k := range process.Upsets { // the restriction takes their place
		if u := &process.Upsets[k]; u.Mover == target {
			u.End = min(u.End, start)
		}
	}
	process.Upsets = append(process.Upsets, sim.MoverUpset(start, math.Inf(1), target, max(0.1, 1-p.Envelope.Gain-between(0.08, 0.25))))
	return ailment{target, restricted, start}
}

// Symptoms returns windows of a site's derived signals, from simulated runs on all its circuits. A third of the runs are healthy but for
// the benchmark's upsets; in the rest one or two parts fail. Half are under the site's policy, if it has one, and half under the PID.
func Symptoms(ctx context.Context, s *site.Site, window int, seed uint64) (*condition.Data, error) {
	p := s.Control.Plant
	d := &condition.Data{Source: fmt.Sprintf("simulated faults of the plant %q, and no real ones", p.Name), Window: window, Sensors: site.Watched(&s.Control).Derived()}
	if !p.Continuous() || !s.HasPower() {
		return nil, errors.New("faults can be simulated only for pumps that ramp and lag, each with a power tag and a power law; train on labelled stretches of a log instead")
	}
	for _, m := range p.Movers {
		d.Targets = append(d.Targets, m.Name)
	}
	for _, store := range p.Stores {
		d.Targets = append(d.Targets, store.Name)
	}
	runs, err := cores.Map(ctx, symptomRuns, func(run int) (rows []condition.Row, _ error) {
		rng, config := rand.New(rand.NewPCG(seed, 0x73796d70+uint64(run))), s.Control
		config.Plant, config.Circuits, config.Mode = s.Plant.Circuits[rng.IntN(len(s.Plant.Circuits))], nil, audit.Fallback
		process, end := sim.NewProcess(config.Plant, rng.Uint64()), float64(sim.CampaignSeconds+window)
		process.Upsets, process.Density = sim.BenchmarkUpsets(config.Plant, rng.Uint64(), 0, end), 1+0.03*(2*rng.Float64()-1)
		if rng.IntN(3) == 0 { // side flows one after another are what a leak is hardest to tell from
			process.Upsets = slices.DeleteFunc(process.Upsets, func(u sim.Upset) bool { return u.Store != plant.Outside })
			process.Upsets = append(process.Upsets, sim.BenchmarkUpsets(&plant.Plant{Stores: p.Stores, Envelope: p.Envelope}, rng.Uint64(), 0, end)...)
		}
		var ailments []ailment
		for _, target := range rng.Perm(len(d.Targets))[:[]int{0, 0, 1, 1, 1, 2}[run%6]] {
			ailments = append(ailments, drawAilment(process, target, max(0, end*(rng.Float64()-0.3)), rng))
		}
		learned := s.PolicyOn(config.Plant)
		if learned != nil && rng.IntN(2) == 0 {
			config.Mode = audit.Auto
		}
		loop, signals := closedloop.New(config, process), watch.NewSignals(site.Watched(&config), config.Plant)
		for loop.Request = true; process.Time() < end && loop.Scan.State != audit.Tripped; {
			loop.Step(learned)
			signals.Add(&loop.Scan)
			if windows := signals.Windows(d.Sensors, window); windows != nil && int(process.Time())%(3*watch.Stride) == 0 {
				labels := slices.Repeat([]string{healthy}, len(d.Targets))
				for _, a := range ailments {
					if process.Time() >= a.start+symptomShare[a.class]*float64(window) {
						labels[a.target] = a.class
					}
				}
				rows = append(rows, condition.Row{Windows: windows, Labels: labels, Group: run})
			}
		}
		return rows, nil
	})
	d.Rows = slices.Concat(runs...)
	return d, err
}
