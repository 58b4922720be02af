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

func TestCourse(t *testing.T) {
	for _, c := range []struct {
		eachMinute []float64
		want       direction
	}{
		{[]float64{7}, ""},
		{[]float64{0, 7}, rising},
		{[]float64{0, 2, 4, 6, 8}, rising},
		{[]float64{9, 7, 5, 3, 0}, falling},
		{[]float64{0, 9, 0, 9, 0, 9}, ""},
		{[]float64{5, 5, 5, 6}, ""},
		{[]float64{0, 0, 9, 9, 9, 9, 9, 9, 9}, ""},
		{[]float64{math.NaN(), 0, 9}, rising},
		{[]float64{9, 9, math.NaN()}, ""},
		{[]float64{math.NaN(), math.NaN(), 9}, ""},
	} {
		f := &snapshot.Family{}
		for i := range len(c.eachMinute) - 1 {
			f.Trend = append(f.Trend, snapshot.TrendPoint{Time: time.Unix(60*int64(i), 0)})
		}
		if got := course(f, c.eachMinute, 1); got != c.want {
			t.Errorf("%v is %q, want %q", c.eachMinute, got, c.want)
		}
	}
}
