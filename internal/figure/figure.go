package figure

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"slices"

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
	Specks         // small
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

	// Surface, if set, makes the plot a square from 0 to 1, shaded from light where it gives 0 to dark where it gives 1,
	// and white below 0. Squares go three to a row.
	Surface func(x, y float64) float64
}

var palette = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}}

// Write draws the panels into a file.
func Write(path string, panels ...Panel) error {
	const width, height, pad = 24 * vg.Centimeter, 6.5 * vg.Centimeter, 4 * vg.Millimeter
	var squares []*plot.Plot
	var wide [][]*plot.Plot
	for _, panel := range panels {
		switch p, err := panel.plot(); {
		case err != nil:
			return err
		case panel.Surface != nil:
			squares = append(squares, p)
		default:
			wide = append(wide, []*plot.Plot{p})
		}
	}
	const across = 3
	square := slices.Collect(slices.Chunk(append(squares, make([]*plot.Plot, (across-len(squares)%across)%across)...), across))
	upper, lower := width/across*vg.Length(len(square)), height*vg.Length(len(wide))
	canvas := vgsvg.New(width, upper+lower)
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	tile := func(plots [][]*plot.Plot, on draw.Canvas) {
		if len(plots) == 0 {
			return
		}
		tiles := draw.Tiles{Rows: len(plots), Cols: len(plots[0]), PadX: pad, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
		for row, canvases := range plot.Align(plots, tiles, on) {
			for column, p := range plots[row] {
				if p != nil {
					p.Draw(canvases[column])
				}
			}
		}
	}
	tile(square, draw.Crop(page, 0, 0, lower, 0))
	tile(wide, draw.Crop(page, 0, 0, 0, -upper))
	var text bytes.Buffer
	if _, err := canvas.WriteTo(&text); err != nil {
		return err
	}
	// A surface must stretch with its axes.
	return renameio.WriteFile(path, bytes.ReplaceAll(text.Bytes(), []byte("<image "), []byte(`<image preserveAspectRatio="none" `)), 0o644)
}

func (panel *Panel) plot() (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = panel.Title, panel.X, panel.Y, true
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	if p.Add(grid); panel.Surface != nil {
		p.Add(shade(panel.Surface))
	}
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
		case Specks:
			dots.Radius = 1.5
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
	} else if len(panel.Series) > 1 && panel.Surface == nil {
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

func shade(surface func(x, y float64) float64) plot.Plotter {
	const pixels = 160
	picture := image.NewRGBA(image.Rect(0, 0, pixels, pixels))
	for x := range pixels {
		for y := range pixels {
			colour := color.RGBA{255, 255, 255, 255}
			if z := min(surface((float64(x)+0.5)/pixels, 1-(float64(y)+0.5)/pixels), 1); z >= 0 {
				colour = color.RGBA{uint8(214 - 206*z), uint8(230 - 170*z), uint8(244 - 124*z), 255}
			}
			picture.SetRGBA(x, y, colour)
		}
	}
	return plotter.NewImage(picture, 0, 0, 1, 1)
}
