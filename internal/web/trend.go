package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"dlqwatch/internal/snapshot"
)

type quantity interface {
	int64 | uint64 | snapshot.Seconds
}

// valuesOf returns the trend and then the present value, with NaN for what was unknown.
func valuesOf[N quantity](f *snapshot.Family, pick func(snapshot.Totals) *N) []float64 {
	values := make([]float64, 0, len(f.Trend)+1)
	for _, point := range f.Trend {
		values = append(values, asFloat(pick(point.Totals)))
	}
	return append(values, asFloat(pick(f.Totals)))
}

// increments turns a counter's history into what each step added. The last step is not over,
// so it is drawn no lower than the one before: a dip there would look like the end of a replay.
func increments(totals []float64) []float64 {
	steps := make([]float64, len(totals)-1)
	for i := range steps {
		steps[i] = max(0, totals[i+1]-totals[i])
	}
	if n := len(steps); n > 1 && steps[n-2] > steps[n-1] {
		steps[n-1] = steps[n-2]
	}
	return steps
}

// trendSpan says how much time the trends cover, or nothing while it is under a minute.
func trendSpan(now time.Time, families ...*snapshot.Family) string {
	var longest time.Duration
	for _, f := range families {
		if len(f.Trend) > 0 {
			longest = max(longest, now.Sub(f.Trend[0].Time))
		}
	}
	if longest < time.Minute {
		return ""
	}
	return span(longest.Round(time.Minute).Seconds())
}

// sparkline is two SVG paths in a box 100 wide and 24 high, whose floor is 0.
type sparkline struct {
	Line, Area string
	// Flat means that nothing is above the floor.
	Flat bool
}

// draw leaves a gap where a value is NaN. The box is at least as high as least, so that noise stays small.
func draw(values []float64, least float64) sparkline {
	const width, floor, height = 100.0, 23.0, 21.0
	if len(slices.DeleteFunc(slices.Clone(values), math.IsNaN)) < 2 {
		return sparkline{}
	}
	var top float64
	for _, v := range values {
		if v > top {
			top = v
		}
	}
	var line, area strings.Builder
	for i, v := range values {
		first, last := i == 0 || math.IsNaN(values[i-1]), i == len(values)-1 || math.IsNaN(values[i+1])
		if math.IsNaN(v) || (!first && !last && v == values[i-1] && v == values[i+1]) {
			continue
		}
		x, y := width*float64(i)/float64(len(values)-1), floor-height*v/max(top, least)
		if first {
			fmt.Fprintf(&line, "M%.1f %.1f", x, y)
			fmt.Fprintf(&area, "M%.1f %.0f", x, floor)
		}
		fmt.Fprintf(&line, "L%.1f %.1f", x, y)
		fmt.Fprintf(&area, "L%.1f %.1f", x, y)
		if last {
			fmt.Fprintf(&area, "V%.0fZ", floor)
		}
	}
	return sparkline{line.String(), area.String(), top == 0}
}
