package watch

import "github.com/flyball-control/flyball/plant"

// Unwired is the input of a signal that a site does not have.
const Unwired = -1

// Config is what the monitors need to know of a site. An input is an index into a scan's Inputs.
type Config struct {
	Plant *plant.Plant
	Tags  []string // by input
	Level []int    // by store: its input
	Power []int    // by mover: its input, or Unwired
	// Gauges has, by store, what turns its level's reading into litres.
	Gauges []plant.Gauge
	// TakeOver is set if a run may begin with the movers already running.
	TakeOver bool
}

// Derived names the derived signals that the site has.
func (c *Config) Derived() (names []string) {
	for i, m := range c.Plant.Movers {
		if c.Power[i] != Unwired && m.PowerTellsFlow() {
			names = append(names, m.Name+".gain")
		}
	}
	if !c.Plant.Continuous() { // demands, refills and pulses would swamp a balance
		return names
	}
	for _, store := range c.Plant.Stores {
		names = append(names, store.Name+".balance")
	}
	return names
}
