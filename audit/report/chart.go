package report

import (
	"math"
	"strconv"

	"github.com/flyball-control/flyball/audit/ekf"
	"github.com/flyball-control/flyball/plant"
)

// The plotting area, in SVG units of about half a pixel. page.html puts margins around it.
const (
	plotWidth     = 1680
	trendHeight   = 280
	commandHeight = 130
)

// chart is one plot, with its origin at the top left.
type chart struct {
	Title, Note    string
	Simulated      bool
	Width, Height  int
	XTicks, YTicks []tick
	Limits, Ideal  []tick

	// SVG paths.
	Stepped                        string // limits that change
	Line, Band, Readings           string
	Idle, Unseen, Beyond, Doubtful string
}

// tick is a labelled position along an axis.
type tick struct {
	At    int
	Label string
}

// Outer is the height with the margins.
func (c chart) Outer() int { return c.Height + 56 }

// Foot is the baseline of the time labels.
func (c chart) Foot() int { return c.Height + 32 }

// newChart begins a plot against a run's time.
func newChart(title, note string, f frame, t timeline) chart {
	c := emptyChart(title, note, f)
	c.Unseen, c.Idle = f.shade(t.unseen, true), f.shade(t.running, false)
	for _, every := range []int{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 28800} {
		if f.steps <= 10*every {
			for step := 0; step < f.steps; step += every {
				c.XTicks = append(c.XTicks, tick{f.x(step), clock(step)})
			}
			break
		}
	}
	return c
}

func emptyChart(title, note string, f frame) chart {
	c := chart{Title: title, Note: note, Width: plotWidth, Height: f.height}
	every := roundStep(f.span.Width() * 50 / float64(f.height))
	for k := range 10 {
		if value := (math.Ceil(f.span.Low/every) + float64(k)) * every; f.span.Contains(value) {
			c.YTicks = append(c.YTicks, f.tick(value))
		}
	}
	return c
}

func (f frame) tick(value float64) tick {
	return tick{f.y(value), strconv.FormatFloat(value, 'g', 6, 64)}
}

// roundStep returns the least of 1, 2, 5, 10, 20… times a power of ten that is no less than x.
func roundStep(x float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(x)))
	for _, digit := range []float64{1, 2, 5} {
		if digit*decade >= x {
			return digit * decade
		}
	}
	return 10 * decade
}

// trendChart draws a trend in its own unit, and behind it the sensor's readings if there are any.
func trendChart(tr *trend, t timeline) chart {
	g := tr.gauge
	limits, ideal := g.RoundBand(tr.limits), g.RoundBand(tr.ideal)
	f := frame{steps: len(tr.estimates), height: trendHeight, span: limits}
	low := f.shown(g, func(step int) float64 { return tr.estimates[step].Band().Low })
	high := f.shown(g, func(step int) float64 { return tr.estimates[step].Band().High })
	line := f.shown(g, func(step int) float64 { return tr.estimates[step].Value })
	read := f.shown(g, tr.readings)

	// The axis holds every value. It makes room for the band too, unless that would flatten all else.
	f.span = cover(cover(f.span, line), read)
	if tr.size > 0 && !tr.limited {
		f.span.High = max(f.span.High, g.Out(tr.size))
	}
	room := f.span.Inset(-f.span.Width() / 2)
	banded := cover(cover(f.span, low), high)
	f.span = plant.Band{Low: room.Clamp(banded.Low), High: room.Clamp(banded.High)}
	f.span = f.span.Inset(-max(0.06*f.span.Width(), 1e-3))

	c := newChart(tr.name+", "+g.Unit, tr.note(), f, t)
	c.Line, c.Readings, c.Band = f.line(line), f.line(read), f.area(low, high)
	if !tr.limited {
		return c
	}
	if tr.byStep == nil {
		c.Limits = []tick{f.tick(limits.Low), f.tick(limits.High)}
		c.Ideal = []tick{f.tick(ideal.Low), f.tick(ideal.High)}
	} else {
		c.Stepped = f.line(f.shown(g, func(step int) float64 { return tr.byStep[step].Low })) +
			f.line(f.shown(g, func(step int) float64 { return tr.byStep[step].High }))
	}
	c.Beyond, c.Doubtful = f.shade(tr.beyond, true), f.shade(tr.doubtful, true)
	return c
}

// note says where a trend comes from, and when its limits hold.
func (tr *trend) note() string {
	if tr.onlyRunning {
		source := "reconstructed"
		if tr.readings != nil {
			source = "metered and smoothed"
		}
		if !tr.limited {
			return source + "; it has no limits"
		}
		return source + "; limits hold while running"
	}
	note := "smoothed; limits hold from start to stop"
	if tr.byStep != nil {
		note = "smoothed; it has no lower limit while draining or filling"
	}
	switch {
	case tr.spills:
		note += ", but it may run over"
	case tr.fed:
		note += ", but the upper one not while stopping"
	}
	if tr.drained {
		note += "; it may drain while stopping"
	}
	return note
}

func commandChart(p *plant.Plant, series *ekf.Series, mover int, t timeline) chart {
	g, note := p.ShownSpeed(mover), "over the measured speed"
	if g.Unit == "" || g.Unit == "%" {
		g, note = plant.Gauge{Unit: "%", Size: 0.01}, "of full speed, "+note
	}
	full := g.Round(1)
	f := frame{steps: series.Len(), height: commandHeight, span: plant.Band{High: full}.Inset(-0.08 * full)}
	c := newChart(p.Movers[mover].Name+" command, "+g.Unit, note, f, t)
	c.Line = f.line(f.shown(g, func(step int) float64 { return series.At(step).Commands[mover] }))
	c.Readings = f.line(f.shown(g, func(step int) float64 { return series.At(step).Speeds[mover] }))
	c.Limits = []tick{f.tick(0), f.tick(full)}
	return c
}

// gainChart draws a gain against the number of the run.
func gainChart(g *gainTrend) chart {
	f := frame{steps: len(g.estimates), height: commandHeight + 40}
	low := f.extremes(func(run int) float64 { return g.estimates[run].Band().Low })
	high := f.extremes(func(run int) float64 { return g.estimates[run].Band().High })
	f.span = cover(cover(plant.Band{Low: 0.85 * g.Described, High: 1.15 * g.Described}, low), high)
	c := emptyChart(g.Name, "gain in "+g.Unit+", run by run; the dashes mark the described gain", f)
	c.Line, c.Band = f.line(f.extremes(func(run int) float64 { return g.estimates[run].Value })), f.area(low, high)
	c.Limits = []tick{f.tick(g.Described)}
	for run, every := 0, int(roundStep(max(float64(f.steps)/10, 1))); run < f.steps; run += every {
		c.XTicks = append(c.XTicks, tick{f.x(run), strconv.Itoa(run + 1)})
	}
	return c
}
