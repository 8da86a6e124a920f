package safety

import (
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
)

func TestCheckNamesWhatToLookAt(t *testing.T) {
	for _, c := range []struct {
		name, circuit string
		change        func(p *plant.Plant)
		key           string
	}{
		{"storage as shipped", "storage", func(*plant.Plant) {}, ""},
		{"mixing as shipped", "mixing", func(*plant.Plant) {}, ""},
		{"uht as shipped", "uht", func(*plant.Plant) {}, ""},
		{"gains too uncertain for the flow limits", "storage", func(p *plant.Plant) { p.Envelope.Gain = 0.34 }, "movers.supply.limits"},
		{"gains too uncertain for the return", "uht", func(p *plant.Plant) { p.Envelope.Gain = 0.25 }, "circuits.uht.return.gain"},
		{"setpoint at the limit", "storage", func(p *plant.Plant) { p.Movers[0].Setpoint = 1.8 }, "movers.supply.setpoint"},
		{"weak supply", "storage", func(p *plant.Plant) { p.Movers[0].Gain = 2 }, "circuits.storage.supply.gain"},
		{"narrow limits", "uht", func(p *plant.Plant) { p.Stores[0].Limits.High = 170 }, "stores.tank.limits"},
		{"no room to stop", "uht", func(p *plant.Plant) { p.Envelope.SideVolume = 60 }, "stores.tank.limits"},
		{"little room for a trip", "mixing", func(p *plant.Plant) { p.Stores[0].Capacity = 290 }, ""},
		{"no room for a trip", "mixing", func(p *plant.Plant) { p.Stores[0].Capacity = 255 }, "stores.tank.setpoint"},
		{"nothing holds the level", "storage", func(p *plant.Plant) { p.Order, p.Zones = nil, nil }, "stores.tank"},
		{"a store with no mover", "storage", func(p *plant.Plant) { p.Stores = append(p.Stores, plant.Store{Name: "second"}) }, "stores.second"},
		{"a setpoint below the least speed", "storage", func(p *plant.Plant) { p.Movers[0].MinSpeed = 0.95 }, "movers.supply.setpoint"},
		{"a return that may only creep", "storage", func(p *plant.Plant) { p.Movers[1].Rate = 0.005 }, "stores.tank.limits"},
		{"bulk as shipped", "", func(*plant.Plant) {}, ""},
		{"a lower limit behind a timed mover", "", func(p *plant.Plant) { p.Stores[2].Limits.Low = 1 }, "stores.silo2.limits"},
		{"coupling between two stores' movers", "", func(p *plant.Plant) { p.Movers[4].Coupling[0] = 0.1 }, "movers.feeder.coupling"},
		{"a vibrator that cannot be stopped in time", "", func(p *plant.Plant) { p.Movers[2].MinOn = 20 }, "stores.hopper2.limits"},
	} {
		p := planttest.Bulk(t)
		if c.circuit != "" {
			p = planttest.Circuit(t, c.circuit)
		}
		c.change(p)
		if got := Check(p); (got == nil) != (c.key == "") || got != nil && got.Key != c.key {
			t.Errorf("%s: got %v; want the key %q", c.name, got, c.key)
		}
	}
}
