package edge

import (
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/model"
	"github.com/flyball-control/flyball/safety"
)

// shown is what a status has from earlier scans.
type shown struct {
	plant    *plant.Plant
	layout   *panel.Layout
	speeds   []plant.Gauge   // by mover
	goodAt   []time.Duration // by input, in plant time; 0 for never
	proposal []float64       // the learned policy's, which stands until the next decision
}

func (w *shown) update(scan *audit.Scan, p *plant.Plant, now time.Duration) {
	if w.plant != p {
		w.plant, w.layout = p, panel.NewLayout(p)
		w.speeds = nil
		for i := range p.Movers {
			w.speeds = append(w.speeds, p.ShownSpeed(i))
		}
	}
	for k, quality := range scan.Checked {
		if quality == fieldbus.Good {
			w.goodAt[k] = now
		}
	}
	if len(scan.Proposal) > 0 || !scan.Mode.Learned() || scan.State != audit.Starting && scan.State != audit.Running {
		w.proposal = scan.Proposal
	}
}

// published returns the live topics. The alarms leave out the countdown of a shelving, so that they change only with a state.
func (s *scanner) published() (values any, retained map[string]any) {
	status := s.Status()
	list := slices.Clone(status.Alarms)
	for k := range list {
		list[k].ShelvedSeconds = 0
	}
	faults := status.Monitor.Faults()
	for k := range faults {
		faults[k].Simulated = status.Simulated
	}
	return status, map[string]any{"alarms": list, "findings": faults}
}

// describe returns the status after a scan.
func (s *scanner) describe(f *findings) *panel.Status {
	scan, c, config := f.Scan, s.controller, &s.site.Control
	status := &panel.Status{
		Controller: s.site.Name, UnixTime: unixTime(s.stamp.Wall), Simulated: s.stamp.Simulated, Circuit: c.Circuit,
		State: scan.State, Mode: scan.Mode, ChosenMode: c.Chosen,
		Trip: c.Trip.Text, TripCode: int(c.Trip.Code), Remedy: c.Trip.Code.Remedy(),
		Unmet: []string{}, Intervention: scan.Intervention, Reloading: s.next != nil && scan.State.Active(), Alarms: s.alarms.list(),
		Tags: make([]panel.Tag, len(scan.Inputs)), Backlog: f.backlog, Layout: s.shown.layout, Monitor: f.monitor,
		Timing: panel.Timing{Late: scan.Late.Seconds(), Read: scan.Read.Seconds(), Decide: scan.Decide.Seconds(), Write: scan.Write.Seconds(), Work: s.work.Seconds(), Missed: max(0, scan.Elapsed-1)},
	}
	if s.site.Policy != nil {
		status.Policy = s.site.Policy.Hash
	}
	if place, step := c.Place(); step != nil {
		status.Recipe, status.Step, status.StepNumber = config.Sequence.Recipes[place.Recipe-1].Name, step.Name, place.Step
	}
	if scan.State.Active() {
		status.Run = s.runID
	} else {
		status.Unmet = append(status.Unmet, c.Obstacles(scan)...)
		if k := config.Request; scan.Checked[k] == fieldbus.Good && scan.Inputs[k].Value != 0 && c.Chosen != audit.Observe {
			status.Unmet = append(status.Unmet, config.Tags[k]+" is on, and must go off before it can start a run")
		}
	}
	ages := make([]float64, len(scan.Inputs))
	for k, input := range s.site.Inputs {
		status.Tags[k] = panel.Tag{Name: input.Tag, Unit: input.Unit, Quality: scan.Checked[k].String()}
		if ages[k] = (s.stamp.Plant - s.shown.goodAt[k]).Seconds(); s.shown.goodAt[k] > 0 {
			status.Tags[k].Age = &ages[k]
		}
		if scan.Checked[k] == fieldbus.Good {
			status.Tags[k].Value = &scan.Inputs[k].Value // a recorded scan never changes
		}
	}
	status.Stores = s.describeStores(scan)
	status.Movers = s.describeMovers(f)
	for k, drain := range config.Plant.Drains {
		flow := c.Estimate.Drains[k].Flow
		shownFlow := panel.Show(flow, config.Plant.Units.Flow)
		status.Drains = append(status.Drains, panel.Drain{Name: drain.Name, Flow: flow, ShownFlow: shownFlow})
	}
	return status
}

func (s *scanner) describeStores(scan *audit.Scan) []panel.Store {
	config := &s.site.Control
	stores := make([]panel.Store, len(config.Level))
	for k, input := range config.Level {
		store := &config.Plant.Stores[k]
		stores[k] = panel.Store{Name: store.Name, Quality: scan.Checked[input].String()}
		if scan.Checked[input] == fieldbus.Good {
			level := config.Value(scan.Inputs, input)
			stores[k].Level = &level
			stores[k].ShownLevel = panel.Show(level, store.Gauge)
		}
		if store.Inflow.Any() {
			flow := s.controller.Estimate.Inflow(k)
			promised := s.controller.Promised(k, model.Upper)
			stores[k].Inflow = &panel.Inflow{
				Flow:          flow,
				Promised:      promised,
				ShownFlow:     panel.Show(flow, config.Plant.Units.Flow),
				ShownPromised: panel.Show(promised, config.Plant.Units.Flow),
			}
		}
	}
	return stores
}

func (s *scanner) describeMovers(f *findings) []panel.Mover {
	config := &s.site.Control
	movers := make([]panel.Mover, len(f.Output))
	for i, command := range f.Output {
		asked := s.controller.Asked(i)
		flow := s.controller.Estimate.Movers[i].Flow
		movers[i] = panel.Mover{
			Name:         config.Plant.Movers[i].Name,
			Asked:        asked,
			Command:      command,
			Flow:         flow,
			ShownAsked:   panel.Show(asked, s.shown.speeds[i]),
			ShownCommand: panel.Show(command, s.shown.speeds[i]),
			ShownFlow:    panel.Show(flow, config.Plant.Units.Flow),
		}
		if i < len(s.shown.proposal) {
			movers[i].Proposed = &s.shown.proposal[i]
		}
		if config.Available.Of(i) != safety.Unwired {
			movers[i].Available = new(f.available(i))
		}
	}
	return movers
}
