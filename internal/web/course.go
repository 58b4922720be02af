package web

import (
	"math"
	"slices"
	"time"

	"dlqwatch/internal/snapshot"
)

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
