package history

import (
	"context"
	"slices"
	"time"

	"dlqwatch/internal/store"
	"dlqwatch/internal/timeline"
)

// Coverage says which of the letters that a query asks for may be missing from the history.
// Each time is the latest failure of such a letter, and is zero if the query asks only for later ones.
type Coverage struct {
	// Began is when the history began. Of earlier letters it has only those that were pending then.
	Began time.Time `json:"began,omitzero"`
	// Purged covers records that the retention or the maximum size took.
	Purged time.Time `json:"purged,omitzero"`
	// Unrecorded covers letters for which there may have been no room.
	Unrecorded time.Time `json:"unrecorded,omitzero"`
}

// CoverageOf should be called after the query has run.
func CoverageOf(from *store.History, query Query) (Coverage, error) {
	gaps, err := from.Gaps()
	until := map[store.GapReason]time.Time{}
	for _, gap := range gaps {
		concerned := gap.Family == "" || len(query.Families) == 0 || slices.Contains(query.Families, gap.Family)
		if concerned && !gap.Until.Before(query.Filter.Since) && gap.Until.After(until[gap.Reason]) {
			until[gap.Reason] = gap.Until.UTC()
		}
	}
	return Coverage{Began: until[store.NotStarted], Purged: until[store.Purged], Unrecorded: until[store.NoRoom]}, err
}

// LastWatched returns when the process of a state folder last watched a family. It is zero while it still does, or if it never did.
func LastWatched(ctx context.Context, from *store.History, now time.Time) (last time.Time, _ error) {
	now = now.Truncate(time.Millisecond)
	search := store.TimelineSearch{Kinds: []timeline.Kind{timeline.Watches}, Since: now}
	if current, err := from.Timeline(ctx, search, now); err != nil || len(current) > 0 {
		return last, err
	}
	search.Since = time.Time{}
	watches, err := from.Timeline(ctx, search, now)
	for _, watch := range watches {
		if watch.To.After(last) {
			last = watch.To
		}
	}
	return last, err
}
