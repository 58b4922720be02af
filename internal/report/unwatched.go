package report

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/internal/timeline"
)

// unwatchedIn returns, in order, the parts of a period that one process's watches of a family leave uncovered, or in which
// it could not read all. The watches are in the order of their beginning, and include those outside the period.
func unwatchedIn(watches []timeline.Entry, since, until time.Time) (unwatched []Unwatched) {
	// All before this time has been accounted for.
	at := since
	note := func(to time.Time, reason timeline.Reason, unreadable []string) {
		if to = earlier(to, until); to.After(at) {
			unwatched = append(unwatched, Unwatched{at.UTC(), to.UTC(), reason, unreadable})
		}
	}
	reason := timeline.NoRecords
	for i, watch := range watches {
		if i == 0 && watch.Watch.Added {
			reason = timeline.NotConfigured
		}
		note(watch.From, reason, nil)
		at = later(at, watch.From)
		if len(watch.Watch.Unreadable) > 0 {
			note(watch.To, timeline.Unreadable, watch.Watch.Unreadable)
		}
		at, reason = later(at, watch.To), cmp.Or(watch.Watch.Then, timeline.NoRecords)
	}
	note(until, reason, nil)
	return unwatched
}

// unwatchedByBoth returns the times that are in both lists, with the reason of a process that was meant to watch.
func unwatchedByBoth(a, b []Unwatched) (both []Unwatched) {
	for len(a) > 0 && len(b) > 0 {
		overlap := a[0]
		if overlap.Reason == timeline.NoRecords || (overlap.Reason == timeline.NotConfigured && b[0].Reason != timeline.NoRecords) {
			overlap = b[0]
		}
		overlap.From, overlap.To = later(a[0].From, b[0].From), earlier(a[0].To, b[0].To)
		switch last := len(both) - 1; {
		case !overlap.To.After(overlap.From):
		case last >= 0 && both[last].goesOnAs(overlap):
			both[last].To = overlap.To
		default:
			both = append(both, overlap)
		}
		if a[0].To.Before(b[0].To) {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// firstRead is how long a first start may take to try its sources, without that being worth a line in every report.
const firstRead = time.Minute

// sinceRecordsBegan gives a beginning to the first unwatched time of a period that has none.
func sinceRecordsBegan(unwatched []Unwatched, missing []Missing) []Unwatched {
	if len(unwatched) == 0 || !unwatched[0].From.IsZero() {
		return unwatched
	}
	i := slices.IndexFunc(missing, func(m Missing) bool { return m.Reason == NotStarted })
	if i < 0 || unwatched[0].To.Sub(missing[i].Until) < firstRead {
		return unwatched[1:]
	}
	unwatched[0].From = missing[i].Until
	return unwatched
}

func (u Unwatched) goesOnAs(next Unwatched) bool {
	return u.To.Equal(next.From) && u.Reason == next.Reason && slices.Equal(u.Unreadable, next.Unreadable)
}
