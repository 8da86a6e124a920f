package sim

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/safety"
)

// Instrument fills in what each input with a role reads.
func Instrument(config *control.Config, process *Process, request bool, values []float64) {
	for s, k := range config.Level {
		values[k] = process.ReadLevel(s)
	}
	for i := range process.Movers {
		if k := config.Speed[i]; k != safety.Unwired {
			values[k] = process.ReadSpeed(i)
		}
		if k := config.Power[i]; k != safety.Unwired {
			values[k] = process.ReadPower(i)
		}
	}
	if len(config.Circuits) > 0 {
		values[config.Selector] = float64(1 + slices.Index(config.Circuits, config.Plant))
	}
	if values[config.Request] = 0; request {
		values[config.Request] = 1
	}
}

// Satisfy looks for values of the inputs that the plant model knows nothing of, at which every interlock
// and permissive holds for a plant at rest. If there are none, the controller will name one that does not.
func Satisfy(config *control.Config, values []float64) {
	const tries = 10_000
	Instrument(config, NewProcess(config.Plant, 0), false, values)
	samples := make([]fieldbus.Sample, len(values))
	for k, value := range values {
		samples[k].Value = value
	}
	modelled := slices.Concat(config.Level, config.Speed, config.Power, []int{config.Request})
	if len(config.Circuits) > 0 {
		modelled = append(modelled, config.Selector)
	}
	conditions := slices.Concat(config.Interlocks, config.Permissives)
	rng := rand.New(rand.NewPCG(0, 0))
	for range tries + len(conditions) {
		var free []int
		n := slices.IndexFunc(conditions, func(c safety.Condition) bool {
			free = slices.DeleteFunc(slices.Clone(c.Inputs), func(k int) bool { return slices.Contains(modelled, k) })
			return len(free) > 0 && !c.Holds(samples)
		})
		if n < 0 {
			return
		}
		// A condition changes its mind near its own numbers, so the search tries those, a little to either side, and on and off.
		k, value := free[rng.IntN(len(free))], 1.0
		if constants := conditions[n].Constants; len(constants) > 0 && rng.IntN(4) > 0 {
			near := constants[rng.IntN(len(constants))]
			value = math.Copysign(near, 3-4*rng.Float64()) + float64(rng.IntN(3)-1)*max(near, 1)/float64(int(16)<<rng.IntN(4))
		} else if samples[k].Value == 1 {
			value = 0
		}
		samples[k].Value, values[k] = value, value
	}
}
