package web

import (
	"math"
	"slices"
	"testing"
	"time"

	"dlqwatch/internal/snapshot"
)

func TestATrendHasAGapWhereItWasUnknown(t *testing.T) {
	got := draw([]float64{0, 0, 0, math.NaN(), 1, 2}, 1).Line
	if want := "M0.0 23.0L0.0 23.0L40.0 23.0M80.0 12.5L80.0 12.5L100.0 2.0"; got != want {
		t.Errorf("line = %s, want %s", got, want)
	}
}

func TestAnUnfinishedStepIsNoDip(t *testing.T) {
	if got, want := increments([]float64{0, 10, 20, 21}), []float64{10, 10, 10}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := increments([]float64{0, 0, 0, 1}), []float64{0, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACourseForgetsWhatIsOverFiveMinutesOld(t *testing.T) {
	for minutesSinceRise, want := range map[int]snapshot.Course{3: snapshot.Rising, 7: ""} {
		f, values := &snapshot.Family{}, []float64{0}
		for i := range minutesSinceRise {
			f.Trend, values = append(f.Trend, snapshot.TrendPoint{Time: time.Unix(60*int64(i), 0)}), append(values, 9)
		}
		if got := course(f, values, 1); got != want {
			t.Errorf("%v is %q, want %q", values, got, want)
		}
	}
}

func TestCourse(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   snapshot.Course
	}{
		{nil, ""},
		{[]float64{7}, ""},
		{[]float64{0, 7}, snapshot.Rising},
		{[]float64{0, 2, 4, 6, 8}, snapshot.Rising},
		{[]float64{9, 7, 5, 3, 0}, snapshot.Falling},
		{[]float64{0, 0, 0, 0, 30, 60, 90, 80}, snapshot.Falling},
		{[]float64{0, 30, 60, 59.5}, snapshot.Rising},
		{[]float64{0, 9, 0, 9, 0, 9}, ""},
		{[]float64{0, 9, 0, 9, 0, 9, 18, 27}, snapshot.Rising},
		{[]float64{5, 5, 5, 6}, ""},
		{[]float64{math.NaN(), 0, 9}, snapshot.Rising},
		{[]float64{0, 9, math.NaN()}, ""},
		{[]float64{math.NaN(), math.NaN(), 9}, ""},
	} {
		if got := courseOf(c.values, 1); got != c.want {
			t.Errorf("%v is %q, want %q", c.values, got, c.want)
		}
	}
}
