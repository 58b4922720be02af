package rules

import (
	"slices"
	"time"
)

const (
	baselineSpan    = 24 * time.Hour
	baselineHistory = time.Hour
)

// baseline holds the last day's events by the hour, with how long each hour was really watched.
type baseline []baselineHour

type baselineHour struct {
	Start   time.Time     `json:"start"`
	Watched time.Duration `json:"watched"`
	Count   float64       `json:"count"`
}

// add records a watched stretch of time, and reports whether that is worth storing. Quiet is stored once an hour,
// and not at all after a day without events: a baseline of 0 gives the same verdicts as none.
func (b *baseline) add(now time.Time, watched time.Duration, count float64) (changed bool) {
	hour := now.Truncate(time.Hour)
	if n := len(*b); n == 0 || hour.After((*b)[n-1].Start) {
		*b = append(slices.DeleteFunc(*b, func(h baselineHour) bool { return h.expired(now) }), baselineHour{Start: hour})
		changed = slices.ContainsFunc(*b, func(h baselineHour) bool { return h.Count > 0 })
	}
	last := &(*b)[len(*b)-1]
	last.Watched += watched
	last.Count += count
	return changed || count > 0
}

func (h baselineHour) expired(now time.Time) bool { return now.Sub(h.Start) >= baselineSpan+time.Hour }

// usual is the mean count for a window, or 0 with too little history. The present window, which holds
// current events, is left out, so that a surge is not measured against itself.
func (b *baseline) usual(now time.Time, window time.Duration, current float64) float64 {
	var watched time.Duration
	count := 0.0
	for _, hour := range *b {
		if !hour.expired(now) {
			watched += hour.Watched
			count += hour.Count
		}
	}
	if watched < baselineHistory || watched < 2*window {
		return 0
	}
	return max(0, count-current) * window.Seconds() / (watched - window).Seconds()
}
