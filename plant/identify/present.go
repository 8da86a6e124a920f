package identify

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/flyball-control/flyball/internal/figure"
	"github.com/flyball-control/flyball/internal/tomlfile"
	"github.com/flyball-control/flyball/plant"
)

// Print writes the estimates, and the envelope beside the description's.
func (r *Result) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "MOVER\tFIGURE\tFITTED\t± 1 SIGMA\tIN THE FILE")
	for _, e := range r.Estimates {
		fmt.Fprintf(w, "%s\t%s\t%.4g\t%.2g\t%.4g%s\n", e.Mover, e.Name, e.Value, e.Sigma, e.Was, map[bool]string{true: ", which stands"}[e.Kept])
	}
	fmt.Fprintln(w, "\nPROPOSED\t\t\t\tIN THE FILE")
	for s, store := range r.Plant.Stores {
		fmt.Fprintf(w, "stores.%s\tlevel_noise\t%.2g\t\t%v\n", store.Name, r.Noise[s], store.LevelNoise)
	}
	was := r.Plant.Envelope
	fmt.Fprintf(w, "envelope\tgain\t%v\t\t%v\nenvelope\tlevel_error\t%v\t\t%v\n", r.Envelope.Gain, was.Gain, r.LevelError, r.Plant.Stores[0].LevelError)
	fmt.Fprintln(w, "\nThe gain allows 0.15 for drift. A quiet test cannot show side_flow or side_volume, so judge those yourself.")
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
		misses := make([]float64, len(seconds))
		for k := range misses {
			misses[k] = pr.trend.Levels[s][k] - pr.levels[s][k]
		}
		panels = append(panels, fitted("Level of "+store.Name, "L", pr.trend.Levels[s], pr.levels[s]),
			fitted("The same, less the model", "L", misses, make([]float64, len(seconds))))
	}
	speeds := figure.Panel{Title: "Speeds", X: "seconds", Y: "of full speed"}
	for i, m := range pr.plant.Movers {
		speeds.Series = append(speeds.Series, figure.Series{Label: m.Name, Colour: i, X: seconds, Y: pr.trend.Speeds[i]})
		if slices.Max(pr.powerNoise[i]) > 0 {
			panels = append(panels, fitted("Power of "+m.Name, "kW", pr.trend.Powers[i], pr.powers[i]))
		}
	}
	return figure.Write(path, append(panels, speeds)...)
}

// Rewrite returns a plant file in which the fitted circuit has its new figures, and all else is as it was.
func (r *Result) Rewrite(text []byte) (_ []byte, err error) {
	number := func(x float64) string {
		return strconv.FormatFloat(round(math.Round(x*1e6)/1e6, 4), 'f', -1, 64)
	}
	changed := func(mover, prefix string) bool {
		return slices.ContainsFunc(r.Estimates, func(e Estimate) bool { return e.Mover == mover && strings.HasPrefix(e.Name, prefix) && !e.Kept })
	}
	for _, m := range r.Plant.Movers {
		if err == nil && changed(m.Name, "power") && m.DriveNoise == 0 {
			text, err = tomlfile.Set(text, "movers."+m.Name+".drive_noise", number(usualDriveNoise))
		}
		var shares []string
		for j, share := range m.Coupling {
			if share > 0 {
				shares = append(shares, r.Plant.Movers[j].Name+" = "+number(share))
			}
		}
		for _, setting := range [][2]string{
			{Gain, number(m.Gain)}, {Lag, number(m.Lag)}, {Delay, number(m.Delay)}, {Curve, number(m.Curve)},
			{"coupling", "{ " + strings.Join(shares, ", ") + " }"},
			{"power", "{ shutoff = " + number(m.Power.Shutoff) + ", per_flow = " + number(m.Power.PerFlow) + " }"},
		} {
			if err == nil && changed(m.Name, setting[0]) {
				text, err = tomlfile.Set(text, "circuits."+r.Plant.Circuit+"."+m.Name+"."+setting[0], setting[1])
			}
		}
	}
	return text, err
}
