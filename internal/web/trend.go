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

// courseWindow is how much of a level's history its course goes by.
const courseWindow = 5 * time.Minute

// stepsToTrust is how many steps a level that has swung to and fro must keep its course before that counts.
const stepsToTrust = 3

// courseOf gives the direction of a level's latest movement by more than noise, so a level that has passed its peak is
// falling however high it still is. The values end with the present one, and NaN stands for one that was unknown.
func courseOf(values []float64, noise float64) snapshot.Course {
	if len(values) == 0 || math.IsNaN(values[len(values)-1]) {
		return ""
	}
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	var course snapshot.Course
	var movements, began, lowest, highest int
	for i, v := range values {
		if v <= values[lowest] {
			lowest = i
		}
		if v >= values[highest] {
			highest = i
		}
		switch {
		case course != snapshot.Rising && v > values[lowest]+noise:
			course, movements, began, highest = snapshot.Rising, movements+1, lowest, i
		case course != snapshot.Falling && v < values[highest]-noise:
			course, movements, began, lowest = snapshot.Falling, movements+1, highest, i
		}
	}
	if movements > 2 && len(values)-1-began < stepsToTrust {
		return ""
	}
	return course
}

// course is where the last of a family's history is heading.
func course(f *snapshot.Family, values []float64, noise float64) snapshot.Course {
	if len(f.Trend) == 0 {
		return ""
	}
	from := f.Trend[len(f.Trend)-1].Time.Add(-courseWindow)
	return courseOf(values[slices.IndexFunc(f.Trend, func(p snapshot.TrendPoint) bool { return !p.Time.Before(from) }):], noise)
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
	if len(values) < 2 {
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
