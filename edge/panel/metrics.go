package panel

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/alarm"
)

// timers are the metrics that every scan adds to. The rest are read from the latest status when they are asked for.
type timers struct {
	seconds                         *prometheus.HistogramVec
	late, read, decide, write, work prometheus.Observer
	missed                          prometheus.Counter
}

func newTimers() timers {
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "flyball_scan_seconds",
		Help: "How late a scan began, how long it took to read, decide and write, " +
			"and all its work apart from the buses.",
		Buckets: []float64{25e-6, 1e-4, 25e-5, 1e-3, 25e-4, 0.01, 0.025, 0.1, 0.25, 1},
	}, []string{"part"})
	return timers{
		seconds: seconds,
		late:    seconds.WithLabelValues("late"),
		read:    seconds.WithLabelValues("read"),
		decide:  seconds.WithLabelValues("decide"),
		write:   seconds.WithLabelValues("write"),
		work:    seconds.WithLabelValues("work"),
		missed: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "flyball_scans_missed_total",
			Help: "Periods that had no scan.",
		}),
	}
}

func (t *timers) observe(timing Timing) {
	t.late.Observe(timing.Late)
	t.read.Observe(timing.Read)
	t.decide.Observe(timing.Decide)
	t.write.Observe(timing.Write)
	t.work.Observe(timing.Work)
	t.missed.Add(float64(timing.Missed))
}

func (f *Feed) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(f.timers.seconds, f.timers.missed, gauges{f},
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, DisableCompression: true})
}

// gauges is a prometheus.Collector whose metrics come and go with the site's tags.
type gauges struct{ *Feed }

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	s := g.Status()
	if s == nil {
		return
	}
	gauge := func(name, help string, value float64, labels string, values ...string) {
		desc := prometheus.NewDesc("flyball_"+name, help, strings.Fields(labels), nil)
		if m, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, values...); err == nil {
			metrics <- m
		}
	}
	is := func(so bool) float64 { return map[bool]float64{true: 1}[so] }
	gauge("info", "What the controller runs.", 1, "controller circuit policy", s.Controller, s.Circuit, s.Policy)
	gauge("simulated", "1 if the plant is simulated.", is(s.Simulated), "")
	gauge("scan_time_seconds", "The Unix time of the latest scan.", s.UnixTime, "")
	gauge("trip_code", "The first cause of the trip, or 0.", float64(s.TripCode), "")
	gauge("overridden", "1 if the projector changed the latest action.", is(s.Intervention != ""), "")
	gauge("backlog_records", "Records that await a collector's receipt.", float64(s.Backlog), "")
	for _, state := range audit.States {
		gauge("state", "1 for the present state.", is(s.State == state), "state", string(state))
	}
	for _, mode := range audit.Modes {
		gauge("mode", "1 for the present mode.", is(s.Mode == mode), "mode", string(mode))
	}
	for _, m := range s.Movers {
		gauge("command_ratio", "The speed that a mover is given.", m.Command, "mover", m.Name)
		gauge("estimated_flow_litres_per_second", "A mover's flow, from its speed and any meter or drive power.",
			m.Flow, "mover", m.Name)
		if m.Available != nil {
			gauge("available", "1 if a mover may be run.", is(*m.Available), "mover", m.Name)
		}
	}
	for _, store := range s.Stores {
		if store.Inflow != nil {
			gauge("estimated_inflow_litres_per_second", "What flows into a store.",
				store.Inflow.Flow, "store", store.Name)
			gauge("promised_inflow_litres_per_second", "The inflow up to which a store's upper limit is promised.",
				store.Inflow.Promised, "store", store.Name)
		}
	}
	for _, tag := range s.Tags {
		gauge("tag_good", "1 if an input is good.", is(tag.Value != nil), "tag", tag.Name)
		if tag.Value != nil {
			gauge("tag_value", "A good input, in its own unit.", *tag.Value, "tag", tag.Name)
		}
	}
	active := map[alarm.Priority]float64{}
	for _, a := range s.Alarms {
		active[a.Priority] += is(a.State == alarm.Unacknowledged || a.State == alarm.Acknowledged)
	}
	for _, priority := range alarm.Priorities {
		gauge("alarms", "Alarms that are active and not hidden.", active[priority], "priority", string(priority))
	}
}
