// Package figure draws plots, one below the other, as an SVG file.
package figure

import (
	"bytes"
	"image/color"
	"math"

	"github.com/google/renameio/v2"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// mostPoints bounds what is drawn of a series. A longer one is thinned evenly.
const mostPoints = 2000

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Line     Style = iota
	Dots           // small and grey, for readings behind a line
	Marks          // large
	Interval       // a mark at the first point, and a bar from the second to the third
)

// Series is some points. Those that are not finite are left out.
type Series struct {
	Label  string
	Style  Style
	Colour int // counts through a palette that colour-blind people can tell apart
	X, Y   []float64
}

// Panel is one plot.
type Panel struct {
	Title, X, Y string
	Log         bool     // the Y axis is logarithmic, and leaves out what is not above zero
	Names       []string // if set, they label the X axis at 0, 1 and so on
	Series      []Series
}

var palette = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}}

// Write draws the panels into a file.
func Write(path string, panels ...Panel) error {
	const width, height, pad = 24 * vg.Centimeter, 6.5 * vg.Centimeter, 4 * vg.Millimeter
	plots := make([][]*plot.Plot, len(panels))
	for k, panel := range panels {
		p, err := panel.plot()
		if err != nil {
			return err
		}
		plots[k] = []*plot.Plot{p}
	}
	canvas := vgsvg.New(width, height*vg.Length(len(panels)))
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	for k, row := range plot.Align(plots, tiles, page) {
		plots[k][0].Draw(row[0])
	}
	var text bytes.Buffer
	if _, err := canvas.WriteTo(&text); err != nil {
		return err
	}
	return renameio.WriteFile(path, text.Bytes(), 0o644)
}

func (panel *Panel) plot() (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = panel.Title, panel.X, panel.Y, true
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	p.Add(grid)
	for _, s := range panel.Series {
		points := s.points(panel.Log)
		if len(points) == 0 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.Color, dots.Color, dots.Shape = palette[s.Colour%len(palette)], palette[s.Colour%len(palette)], draw.CircleGlyph{}
		var shown interface {
			plot.Plotter
			plot.Thumbnailer
		} = dots
		switch s.Style {
		case Line:
			shown = line
		case Dots:
			dots.Color, dots.Radius = color.Gray{Y: 160}, 1
		case Interval:
			line.Width, line.XYs, dots.XYs, dots.Radius = 2, points[1:], points[:1], 4
			p.Add(line)
		}
		if p.Add(shown); s.Label != "" {
			p.Legend.Add(s.Label, shown)
		}
	}
	if panel.Log && p.Y.Min > 0 && p.Y.Min < p.Y.Max {
		p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	}
	if panel.Names != nil {
		p.NominalX(panel.Names...)
		p.X.Min, p.X.Max = -0.5, float64(len(panel.Names))-0.5
	} else if len(panel.Series) > 1 {
		p.X.Max += (p.X.Max - p.X.Min) / 6 // room for the legend
	}
	return p, nil
}

func (s *Series) points(positive bool) (points plotter.XYs) {
	for k := range s.Y {
		if sum := s.X[k] + s.Y[k]; !math.IsNaN(sum) && !math.IsInf(sum, 0) && (s.Y[k] > 0 || !positive) {
			points = append(points, plotter.XY{X: s.X[k], Y: s.Y[k]})
		}
	}
	every := 1 + len(points)/mostPoints
	for k := 0; k < len(points); k += every {
		points[k/every] = points[k]
	}
	return points[:(len(points)+every-1)/every]
}
