package rules

import (
	"slices"
	"time"
)

// windowSteps bounds what a window remembers, and so its precision.
const windowSteps = 60

// events remembers the events of one window. An event stays in it for the window's length, and at most one step more.
type events []eventBucket

type eventBucket struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Count float64   `json:"count"`
}

func (e *events) add(now time.Time, count float64, window time.Duration) {
	if n := len(*e); n > 0 && now.Sub((*e)[n-1].First) < window/windowSteps {
		(*e)[n-1].Last = now
		(*e)[n-1].Count += count
		return
	}
	*e = append(*e, eventBucket{First: now, Last: now, Count: count})
}

// within forgets what has left the window, and counts the rest.
func (e *events) within(now time.Time, window time.Duration) float64 {
	for i := range *e {
		notAfter(now, &(*e)[i].First, &(*e)[i].Last)
	}
	*e = slices.DeleteFunc(*e, func(b eventBucket) bool { return now.Sub(b.Last) >= window })
	total := 0.0
	for _, bucket := range *e {
		total += bucket.Count
	}
	return total
}

// notAfter brings times that lie in the future back to now. A window has such times if the clock was set back
// while the process was down, and would otherwise keep them for that much longer.
func notAfter(now time.Time, times ...*time.Time) {
	for _, t := range times {
		if t.After(now) {
			*t = now
		}
	}
}

// lows finds the lowest level of one window. It changes only when the level does.
type lows struct {
	Level float64 `json:"level"`
	// Earlier holds the lower levels that the window still covers, oldest and lowest first.
	Earlier []low `json:"earlier,omitempty"`
}

type low struct {
	Level float64   `json:"level"`
	Until time.Time `json:"until"`
}

// rise records the level, and returns how far it is over the window's lowest.
// A level holds until another is seen, so a rise during an outage is dated at its end, as events are.
func (l *lows) rise(now time.Time, level float64, window time.Duration) float64 {
	for i := range l.Earlier {
		notAfter(now, &l.Earlier[i].Until)
	}
	n := len(l.Earlier)
	if level > l.Level && (n == 0 || now.Sub(l.Earlier[n-1].Until) >= window/windowSteps) {
		l.Earlier = append(l.Earlier, low{Level: l.Level, Until: now})
	}
	l.Level = level
	l.Earlier = slices.DeleteFunc(l.Earlier, func(e low) bool { return e.Level >= level || now.Sub(e.Until) > window })
	if len(l.Earlier) == 0 {
		return 0
	}
	return level - l.Earlier[0].Level
}
