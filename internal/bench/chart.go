package bench

import (
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
)

// The chart has no background, and only colours of middle lightness, so it reads on light and dark pages.
const (
	chartWidth, chartHeight                  = 720, 400
	plotLeft, plotRight, plotTop, plotBottom = 60.0, 700.0, 76.0, 350.0
	inkColour                                = "#737d8a"
)

var curves = []struct {
	name, colour, dashes string
	value                func(Step) float64
}{
	{"Gap, median", "#2f81f7", "none", func(s Step) float64 { return s.Gap.P50 }},
	{"Gap, p95", "#2f81f7", "5 4", func(s Step) float64 { return s.Gap.P95 }},
	{"Barge-in, median", "#2da44e", "none", func(s Step) float64 { return s.BargeIn.P50 }},
	{"Packet jitter, p99", "#d9730d", "none", func(s Step) float64 { return s.Jitter.P99 }},
}

// A chart is an SVG drawing with calls across and milliseconds up, in powers of ten.
type chart struct {
	strings.Builder
	calls, callsTick int
	low, high        float64 // exponents
}

// WriteChart draws latency against load as SVG. It leaves out void steps, whose times are not the node's.
func (c Capacity) WriteChart(w io.Writer) error {
	steps := slices.DeleteFunc(settled(c.Steps), func(s Step) bool { return s.Verdict == Void })
	title := "Latency against load: " + c.Shape
	d := newChart(steps)
	d.add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%d" role="img" font-family="system-ui, sans-serif" font-size="13" fill="%s">`, chartWidth, chartHeight, inkColour)
	d.add(`<title>%s</title><text x="%g" y="20" font-size="15" font-weight="600">%[1]s</text>`, html.EscapeString(title), plotLeft)
	d.axes()
	if c.Calls > 0 {
		x, label := d.x(c.Calls), fmt.Sprintf("%d calls carried", c.Calls)
		d.add(`<path d="M%.1f %gV%g" stroke="%s" stroke-dasharray="2 3"/>`, x, plotTop, plotBottom, inkColour)
		d.text(x-6, plotBottom-8, "end", label)
	}
	d.curves(steps)
	d.add(`</svg>`)
	_, err := io.WriteString(w, d.String())
	return err
}

func newChart(steps []Step) *chart {
	d := &chart{calls: 1, callsTick: 1, high: 2}
	for _, step := range steps {
		d.calls = max(d.calls, step.Calls)
		for _, curve := range curves {
			exponent := math.Log10(max(curve.value(step), 0.1))
			d.low, d.high = min(d.low, math.Floor(exponent)), max(d.high, exponent+0.1)
		}
	}
	for _, d.callsTick = range []int{1, 2, 5, 10, 20, 50, 100, 200, 500} {
		if d.calls <= 8*d.callsTick {
			break
		}
	}
	d.calls = (d.calls + d.callsTick - 1) / d.callsTick * d.callsTick
	return d
}

func (d *chart) x(calls int) float64 {
	return plotLeft + (plotRight-plotLeft)*float64(calls)/float64(d.calls)
}

func (d *chart) y(ms float64) float64 {
	return plotBottom - (plotBottom-plotTop)*(max(math.Log10(max(ms, 0)), d.low)-d.low)/(d.high-d.low)
}

func (d *chart) add(format string, values ...any) { fmt.Fprintf(d, format+"\n", values...) }

func (d *chart) text(x, y float64, anchor, text string) {
	d.add(`<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`, x, y, anchor, text)
}

func (d *chart) axes() {
	for exponent := d.low; exponent <= d.high; exponent++ {
		for _, factor := range []float64{1, 2, 5} {
			if ms := factor * math.Pow(10, exponent); math.Log10(ms) <= d.high {
				d.add(`<path d="M%g %.1fH%g" stroke="%s" stroke-opacity="0.25"/>`, plotLeft, d.y(ms), plotRight, inkColour)
				d.text(plotLeft-8, d.y(ms)+4, "end", fmt.Sprintf("%.5g", ms))
			}
		}
	}
	d.text(plotLeft-8, plotTop-12, "end", "ms")
	for calls := 0; calls <= d.calls; calls += d.callsTick {
		d.text(d.x(calls), plotBottom+20, "middle", fmt.Sprint(calls))
	}
	d.text((plotLeft+plotRight)/2, plotBottom+42, "middle", "Calls at once. The gap is over the providers' own time; a ring marks a load that did not pass.")
}

func (d *chart) curves(steps []Step) {
	for i, curve := range curves {
		key, points := plotLeft+float64(i)*155, ""
		for _, step := range steps {
			points += fmt.Sprintf(" %.1f,%.1f", d.x(step.Calls), d.y(curve.value(step)))
		}
		d.text(key+30, 48, "start", curve.name)
		d.add(`<g stroke="%s" stroke-width="2" stroke-linejoin="round" fill="none">`, curve.colour)
		d.add(`<path d="M%g 44h24" stroke-dasharray="%s"/><polyline points="%s" stroke-dasharray="%[2]s"/>`, key, curve.dashes, strings.TrimSpace(points))
		for _, step := range steps {
			radius, fill := 2.5, curve.colour
			if step.Verdict != Passed {
				radius, fill = 4.5, "none"
			}
			d.add(`<circle cx="%.1f" cy="%.1f" r="%g" fill="%s"/>`, d.x(step.Calls), d.y(curve.value(step)), radius, fill)
		}
		d.add(`</g>`)
	}
}
