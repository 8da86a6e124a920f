package edge

import (
	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/fieldbus"
)

// Status implements panel.Controller.
func (s *scanner) Status() *panel.Status { return s.status.Load() }

// describe returns the status after a scan.
func (s *scanner) describe(scan *audit.Scan) *panel.Status {
	c, config := s.controller, &s.site.Control
	status := &panel.Status{
		Controller: s.site.Name, UnixTime: unixTime(s.stamp.Wall), Simulated: s.stamp.Simulated, Circuit: c.Circuit,
		State: scan.State, Mode: scan.Mode, ChosenMode: c.Chosen,
		Trip: c.Trip.Text, TripCode: int(c.Trip.Code), Remedy: c.Trip.Code.Remedy(),
		Unmet: []string{}, Intervention: scan.Intervention, Reloading: s.next != nil && scan.State.Active(), Alarms: s.alarms.list(),
		Stores: make([]panel.Store, len(config.Level)), Movers: make([]panel.Mover, len(scan.Output)),
	}
	if s.site.Policy != nil {
		status.Policy = s.site.Policy.Hash
	}
	if !scan.State.Active() {
		status.Unmet = append(status.Unmet, c.Obstacles(scan)...)
		if k := config.Request; scan.Checked[k] == fieldbus.Good && scan.Inputs[k].Value != 0 && c.Chosen != audit.Observe {
			status.Unmet = append(status.Unmet, config.Tags[k]+" is on, and must go off before it can start a run")
		}
	}
	for store, k := range config.Level {
		status.Stores[store] = panel.Store{Name: config.Plant.Stores[store].Name, Quality: scan.Checked[k].String()}
		if scan.Checked[k] == fieldbus.Good {
			status.Stores[store].Level = new(scan.Inputs[k].Value)
		}
	}
	for i, command := range scan.Output {
		status.Movers[i] = panel.Mover{Name: config.Plant.Movers[i].Name, Asked: c.Asked(i), Command: command}
	}
	return status
}
