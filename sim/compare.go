package sim

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"github.com/flyball-control/flyball/internal/figure"
	"github.com/flyball-control/flyball/plant"
)

// row is a figure as people read it.
type row struct {
	key, label string
	digits     int
	plotted    bool
}

var rows = map[plant.Scorer][]row{
	plant.Regulation: {
		{"cv_percent", "CV, %", 2, true}, {"travel_per_minute", "travel a minute", 2, true},
		{"volume_min", "least volume, L", 1, false}, {"volume_max", "most volume, L", 1, false}, {"ideal_volume_percent", "volume ideal, %", 1, false},
		{"flow_min", "least flow, L/s", 2, false}, {"flow_max", "most flow, L/s", 2, false}, {"ideal_flow_percent", "flow ideal, %", 1, false},
		{"overridden_percent", "overridden, %", 2, false},
	},
	plant.Throughput: {
		{"fitness", "fitness", 2, true}, {"delivered_percent", "delivered, %", 1, false}, {"overflow_litres", "overflow, L", 2, false},
		{"power_kw", "power, kW", 3, true}, {"overridden_percent", "overridden, %", 2, false},
	},
}

// Comparison is results by the same scorer. The first is compared with each of the others.
type Comparison []*Result

func (e Estimate) format(verb string, digits int) string {
	text := fmt.Sprintf(verb, digits, e.Mean)
	if !math.IsNaN(e.Margin) {
		text += fmt.Sprintf(" ± %.*f", digits, e.Margin)
	}
	return text
}

// Print writes a table of means with their 95% confidence intervals.
func (c Comparison) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	line := func(label string, cell func(r *Result) string, difference func(other *Result) string) {
		fmt.Fprint(w, label, "\t", cell(c[0]))
		for _, other := range c[1:] {
			fmt.Fprint(w, "\t", cell(other), "\t", difference(other))
		}
		fmt.Fprintln(w)
	}
	none := func(*Result) string { return "" }
	line("", func(r *Result) string { return r.Controller }, func(*Result) string { return "difference" })
	line("circuit", func(r *Result) string {
		if r.Circuit == c[0].Circuit && r.Plant != c[0].Plant {
			return r.Circuit + ", as it was"
		}
		return r.Circuit
	}, none)
	line("seeds", func(r *Result) string { return fmt.Sprintf("%d-%d", r.FirstSeed, r.FirstSeed+uint64(r.Seeds())-1) }, none)
	if c[0].Scorer == plant.Throughput {
		line("start, demand", func(r *Result) string { return r.Conditions.String() }, none)
	}
	line("violations", func(r *Result) string { return fmt.Sprint(r.Violations()) }, none)
	for _, row := range rows[c[0].Scorer] {
		line(row.label, func(r *Result) string { return r.Estimate(row.key).format("%.*f", row.digits) },
			func(other *Result) string { return c[0].Less(other, row.key).format("%+.*f", row.digits) })
	}
	return w.Flush()
}

// Plot draws the chief figures of every seed with their means, and the level in the first run.
func (c Comparison) Plot(path string) error {
	var panels []figure.Panel
	for _, row := range rows[c[0].Scorer] {
		panel := figure.Panel{Title: "Each seed, and the mean with its 95% confidence interval", Y: row.label}
		for k, r := range c {
			x, e, values := float64(k), r.Estimate(row.key), r.Figures[row.key]
			panel.Names = append(panel.Names, r.Controller)
			panel.Series = append(panel.Series,
				figure.Series{Style: figure.Dots, X: slices.Repeat([]float64{x - 0.08}, len(values)), Y: values},
				figure.Series{Style: figure.Interval, Colour: k, X: []float64{x, x, x}, Y: []float64{e.Mean, e.Mean - e.Margin, e.Mean + e.Margin}})
		}
		if row.plotted {
			panels = append(panels, panel)
		}
	}
	levels := figure.Panel{Title: "The first seed, simulated", X: "seconds", Y: "level, L"}
	for k, r := range c {
		seconds := make([]float64, len(r.Levels))
		for t := range seconds {
			seconds[t] = float64(t+1) * plant.Period
		}
		levels.Series = append(levels.Series, figure.Series{Label: r.Controller, Colour: k, X: seconds, Y: r.Levels})
	}
	return figure.Write(path, append(panels, levels)...)
}
