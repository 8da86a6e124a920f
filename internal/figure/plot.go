package figure

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"strings"

	"github.com/flyball-control/flyball/internal/svg"
)

const styleSheet = `
text { fill: #1d2024; font: 22px system-ui, sans-serif; text-anchor: middle; dominant-baseline: central; }
.title { font-weight: 700; } .start { text-anchor: start; } .end { text-anchor: end; }
path { fill: none; stroke-linecap: round; stroke-linejoin: round; }
`

var palette = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"}

// strokeWidths are by style. A point is a stroke of no length, with round ends.
var strokeWidths = [...]int{Line: 3, Dots: 5, Specks: 8, Marks: 14, Interval: 20}

// The margins around a plotting area.
const (
	marginLeft   = 130
	marginRight  = 30
	marginTop    = 80
	marginBottom = 90
	lineHeight   = 28
)

// plot draws one panel. Its origin is the top left of the plotting area.
type plot struct {
	Panel
	out          *bytes.Buffer
	xAxis, yAxis axis
}

// newPlot lays a panel out in a cell of the page.
func newPlot(out *bytes.Buffer, panel Panel, width, height int) *plot {
	width -= marginLeft + marginRight
	width -= min(legendWidth(panel.Series), width/3)
	x := emptyAxis(width, false)
	y := emptyAxis(height-marginTop-marginBottom, panel.Log)
	for _, s := range panel.Series {
		for _, p := range s.points(panel.Log) {
			x.include(p.x)
			y.include(p.y)
		}
	}
	x.pad()
	y.pad()
	if panel.Names != nil {
		x.low, x.high = -0.5, float64(len(panel.Names))-0.5
	}
	if panel.Surface != nil {
		x.low, x.high = 0, 1
		y.low, y.high = 0, 1
	}
	return &plot{panel, out, x, y}
}

// legendWidth guesses generously, since the viewer chooses the font.
func legendWidth(series []Series) (width int) {
	const sample, letter = 50, 14
	for _, s := range series {
		if s.Label != "" {
			width = max(width, sample+letter*len(s.Label))
		}
	}
	return width
}

// draw puts the plot in the cell with the given corner.
func (p *plot) draw(left, top int) error {
	fmt.Fprintf(p.out, `<g transform="translate(%d %d)">`, left+marginLeft, top+marginTop)
	if p.Surface != nil {
		if err := p.drawSurface(); err != nil {
			return err
		}
	}
	p.drawAxes()
	legendRow := lineHeight / 2
	for _, s := range p.Series {
		points := s.points(p.Log)
		if len(points) == 0 {
			continue
		}
		p.drawSeries(s, points)
		if s.Label != "" {
			p.drawLegend(s, legendRow)
			legendRow += lineHeight
		}
	}
	p.out.WriteString("</g>\n")
	return nil
}

func (p *plot) drawAxes() {
	const grid, frame = "#00000018", "#8b9199"
	width, height := p.xAxis.length, p.yAxis.length
	xTicks := p.xAxis.ticks(max(80, width/9))
	if p.Names != nil {
		xTicks = nil
		for k, name := range p.Names {
			xTicks = append(xTicks, svg.Tick{At: p.xAxis.at(float64(k)), Label: name})
		}
	}
	for _, tick := range xTicks {
		p.stroke(fmt.Sprintf("M%d 0V%d", tick.At, height), grid, 2)
		p.text("tick", tick.At, height+24, tick.Label)
	}
	for _, tick := range p.yAxis.ticks(height / 8) {
		p.stroke(fmt.Sprintf("M0 %dH%d", height-tick.At, width), grid, 2)
		p.text("end", -12, height-tick.At, tick.Label)
	}
	p.stroke(fmt.Sprintf("M0 0H%dV%dH0z", width, height), frame, 2)

	lines := strings.Split(p.Title, "\n")
	for k, line := range lines {
		p.text("title", width/2, (k-len(lines))*lineHeight+4, line)
	}
	p.text("label", width/2, height+60, p.X)
	p.out.WriteString(`<g transform="rotate(-90)">`)
	p.text("label", -height/2, 20-marginLeft, p.Y)
	p.out.WriteString("</g>")
}

func (p *plot) drawSeries(s Series, points []point) {
	path := func(points []point, joined bool) string {
		var pen svg.Pen
		for _, point := range points {
			pen.To(p.xAxis.at(point.x), p.yAxis.length-p.yAxis.at(point.y))
			if !joined {
				pen.Lift()
			}
		}
		return pen.Path()
	}
	if s.Style == Interval {
		p.stroke(path(points[1:], true), s.colour(), 5)
		points = points[:1]
	}
	p.stroke(path(points, s.Style == Line), s.colour(), strokeWidths[s.Style])
}

func (p *plot) drawLegend(s Series, y int) {
	left := p.xAxis.length + 20
	sample := fmt.Sprintf("M%d %dh0", left+15, y)
	if s.Style == Line {
		sample = fmt.Sprintf("M%d %dh30", left, y)
	}
	p.stroke(sample, s.colour(), strokeWidths[s.Style])
	p.text("start", left+42, y, s.Label)
}

func (s *Series) colour() string {
	if s.Style == Dots {
		return "#a0a0a0"
	}
	return palette[s.Colour%len(palette)]
}

// drawSurface fills the plotting area with a picture of the surface.
func (p *plot) drawSurface() error {
	const pixels = 160
	picture := image.NewRGBA(image.Rect(0, 0, pixels, pixels))
	for x := range pixels {
		for y := range pixels {
			colour := color.RGBA{255, 255, 255, 255}
			z := min(p.Surface((float64(x)+0.5)/pixels, 1-(float64(y)+0.5)/pixels), 1)
			if z >= 0 {
				colour = color.RGBA{uint8(214 - 206*z), uint8(230 - 170*z), uint8(244 - 124*z), 255}
			}
			picture.SetRGBA(x, y, colour)
		}
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	fmt.Fprintf(p.out, `<image width="%d" height="%d" preserveAspectRatio="none" href="data:image/png;base64,%s"/>`,
		p.xAxis.length, p.yAxis.length, base64.StdEncoding.EncodeToString(file.Bytes()))
	return nil
}

func (p *plot) stroke(path, colour string, width int) {
	fmt.Fprintf(p.out, `<path stroke="%s" stroke-width="%d" d="%s"/>`, colour, width, path)
}

func (p *plot) text(class string, x, y int, text string) {
	fmt.Fprintf(p.out, `<text class="%s" x="%d" y="%d">`, class, x, y)
	_ = xml.EscapeText(p.out, []byte(text)) // a buffer takes every write
	p.out.WriteString("</text>")
}
