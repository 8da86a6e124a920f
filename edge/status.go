package edge

import (
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/fieldbus"
)

// Status implements panel.Controller.
func (s *scanner) Status() *panel.Status { return s.status.Load() }

// published returns the live topics. The alarms leave out the countdown of a shelving, so that they change only with a state.
func (s *scanner) published() (values, alarms any) {
	status := s.Status()
	list := slices.Clone(status.Alarms)
	for k := range list {
		list[k].ShelvedSeconds = 0
	}
	return status, list
}

// describe returns the status after a scan.
func (s *scanner) describe(f *findings) *panel.Status {
	scan, c, config := f.Scan, s.controller, &s.site.Control
	status := &panel.Status{
		Controller: s.site.Name, UnixTime: unixTime(s.stamp.Wall), Simulated: s.stamp.Simulated, Circuit: c.Circuit,
		State: scan.State, Mode: scan.Mode, ChosenMode: c.Chosen,
		Trip: c.Trip.Text, TripCode: int(c.Trip.Code), Remedy: c.Trip.Code.Remedy(),
		Unmet: []string{}, Intervention: scan.Intervention, Reloading: s.next != nil && scan.State.Active(), Alarms: s.alarms.list(),
		Stores: make([]panel.Store, len(config.Level)), Movers: make([]panel.Mover, len(scan.Output)),
		Tags: make([]panel.Tag, len(scan.Inputs)), Backlog: f.backlog,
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
	for k, input := range s.site.Inputs {
		status.Tags[k] = panel.Tag{Name: input.Tag, Unit: input.Unit, Quality: scan.Checked[k].String()}
		if scan.Checked[k] == fieldbus.Good {
			status.Tags[k].Value = &scan.Inputs[k].Value // a recorded scan never changes
		}
	}
	for store, k := range config.Level {
		status.Stores[store] = panel.Store{Name: config.Plant.Stores[store].Name, Level: status.Tags[k].Value, Quality: status.Tags[k].Quality}
	}
	for i, command := range scan.Output {
		status.Movers[i] = panel.Mover{Name: config.Plant.Movers[i].Name, Asked: c.Asked(i), Command: command}
	}
	return status
}
