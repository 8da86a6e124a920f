package identify

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/flyball-control/flyball/internal/figure"
	"github.com/flyball-control/flyball/plant"
)

// Print writes the estimates, and the envelope beside the description's.
func (r *Result) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "MOVER\tFIGURE\tFITTED\t± 1 SIGMA\tIN THE FILE")
	for _, e := range r.Estimates {
		e = e.inUnits(r.Plant)
		fmt.Fprintf(w, "%s\t%s\t%v\t%v\t%v", e.Mover, e.Name, round(e.Value, 4), round(e.Sigma, 2), round(e.Was, 4))
		if e.Kept {
			fmt.Fprint(w, ", which stands")
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "\nPROPOSED\t\t\t\tIN THE FILE")
	for s := range r.Plant.Stores {
		store := &r.Plant.Stores[s]
		noise, levelError := describedSensor(store)
		fmt.Fprintf(w, "stores.%s\tlevel_noise\t%v\t\t%v\n", store.Name, round(r.Noise[s], 2), noise)
		fmt.Fprintf(w, "stores.%s\tlevel_error\t%v\t\t%v\n", store.Name, r.LevelErrors[s], levelError)
	}
	fmt.Fprintf(w, "envelope\tgain\t%v\t\t%v\n", r.Envelope.Gain, r.Plant.Envelope.Gain)
	fmt.Fprintf(w, "\nFlows are in %s, and levels in %s.", r.Plant.Units.Flow.Unit, r.Plant.Stores[0].Gauge.Unit)
	fmt.Fprintln(w, "\nThe gain allows 0.15 for drift. "+
		"A quiet test cannot show side_flow or side_volume, so judge those yourself.")
	return w.Flush()
}

// Plot draws the trend with the fitted model.
func (r *Result) Plot(path string) error {
	pr := r.problem
	seconds := make([]float64, pr.trend.Len())
	for k := range seconds {
		seconds[k] = float64(k) * plant.Period
	}
	fitted := func(title, unit string, readings, model []float64) figure.Panel {
		return figure.Panel{Title: title, X: "seconds", Y: unit, Series: []figure.Series{
			{Label: "read", Style: figure.Dots, X: seconds, Y: readings}, {Label: "model", X: seconds, Y: model},
		}}
	}
	var panels []figure.Panel
	for s, store := range pr.plant.Stores {
		readings := make([]float64, len(seconds))
		model := make([]float64, len(seconds))
		misses := make([]float64, len(seconds))
		for k := range seconds {
			readings[k] = store.Gauge.Out(pr.trend.Levels[s][k])
			model[k] = store.Gauge.Out(pr.levels[s][k])
			misses[k] = readings[k] - model[k]
		}
		panels = append(panels, fitted("Level of "+store.Name, store.Gauge.Unit, readings, model),
			fitted("The same, less the model", store.Gauge.Unit, misses, make([]float64, len(seconds))))
	}
	speeds := figure.Panel{Title: "Speeds", X: "seconds", Y: "of full speed"}
	for i, m := range pr.plant.Movers {
		line := figure.Series{Label: m.Name, Colour: i, X: seconds, Y: pr.trend.Speeds[i]}
		speeds.Series = append(speeds.Series, line)
		if slices.Max(pr.powerNoise[i]) > 0 {
			panels = append(panels, fitted("Power of "+m.Name, "kW", pr.trend.Powers[i], pr.powers[i]))
		}
	}
	return figure.Write(path, append(panels, speeds)...)
}
