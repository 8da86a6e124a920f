package sim

import (
	"math"

	"github.com/flyball-control/flyball/plant"
)

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
)

// RunSeconds returns the length of one run of a campaign that has upsets. For the level scorer that is eight times
// the plant's time scale, from CampaignSeconds to two days.
func RunSeconds(p *plant.Plant) float64 {
	if p.Scorer != plant.Level {
		return CampaignSeconds
	}
	seconds := plant.Band{Low: CampaignSeconds, High: 2 * day}.Clamp(8 * timeScale(p))
	if seconds > 2*hour {
		return hour * math.Round(seconds/hour)
	}
	return minute * math.Round(seconds/minute)
}

// timeScale returns the seconds that the slowest part of a plant takes: a store's usual flow to carry
// its level from one limit to the other, or a mover to follow any command.
func timeScale(p *plant.Plant) (seconds float64) {
	for _, s := range p.Order {
		if p.Throughput(s) > 0 {
			seconds = max(seconds, p.Stores[s].Limits.Width()/p.Throughput(s))
		}
	}
	for i := range p.Movers {
		m := &p.Movers[i]
		seconds = max(seconds, m.Sluggishness()+m.Delay+m.Lag)
	}
	return seconds
}

// slowness returns how many times longer than usual a plant's runs are, and with them its upsets.
func slowness(p *plant.Plant) float64 { return RunSeconds(p) / CampaignSeconds }

// newRunProcess returns the process for a run of a campaign. It takes one step a period
// if no store's flows can carry its level across a hundredth of its limits in that time.
func newRunProcess(p *plant.Plant, seed uint64) *Process {
	if p.Scorer != plant.Level {
		return NewProcess(p, seed)
	}
	for _, s := range p.Order {
		if mostFlow(p, s)*plant.Period > p.Stores[s].Limits.Width()/100 {
			return NewProcess(p, seed)
		}
	}
	return NewProcessInSteps(p, seed, 1)
}

// mostFlow returns the sum of the largest flows into a store and out of it.
func mostFlow(p *plant.Plant, store int) float64 {
	flow := p.Stores[store].Inflow.Range.High + p.Stores[store].Demand.Range.High
	for i := range p.Movers {
		flow += math.Abs(p.Movers[i].Effect(store)) * p.Movers[i].FullFlow()
	}
	for k := range p.Drains {
		flow += math.Abs(p.Drains[k].Effect(store)) * p.MostDrainFlow(k)
	}
	return flow
}
