package web

import (
	"testing"
	"time"

	"dlqwatch/internal/timeline"
)

func TestAPageOfIncidentsDoesNotEndWithinAMoment(t *testing.T) {
	for _, c := range []struct{ incidents, atOnce, want int }{{0, 1, 0}, {50, 1, 50}, {51, 1, 50}, {70, 4, 52}, {70, 100, 70}} {
		var entries []timeline.Entry
		for i := range c.incidents {
			entries = append(entries, timeline.Entry{From: time.Unix(int64(1000-i/c.atOnce), 0)})
		}
		if got := len(firstPage(entries)); got != c.want {
			t.Errorf("%+v: the page has %d", c, got)
		}
	}
}
