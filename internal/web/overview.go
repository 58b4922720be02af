package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// overview is the page of all families.
type overview struct {
	frame
	Families  []*snapshot.Family // worst first
	Summary   string
	TrendSpan string
	Sources   []snapshot.Source
	Receivers []snapshot.Receiver
	Silences  []snapshot.Silence
	Journal   *snapshot.Journal
	Unwatched listing[snapshot.UnwatchedDLQ]
	Unlisted  []snapshot.UnlistedSource
}

func newOverview(page frame, snap *snapshot.Snapshot, all bool) overview {
	view := overview{frame: page, Sources: snap.Sources, Receivers: snap.Receivers, Silences: snap.Silences, Journal: snap.Journal}
	view.TrendSpan = trendSpan(snap.Time, snap.Families...)
	view.Families = sorted(snap.Families, func(a, b *snapshot.Family) int {
		return cmp.Or(familyState(a).compare(familyState(b)), cmp.Compare(criticalityRank(a), criticalityRank(b)))
	})
	view.Unlisted = snap.Unlisted
	view.Unwatched = list(filter{All: all, allURL: page.Root + "?all"}, snap.Unwatched, func(d snapshot.UnwatchedDLQ) (id, text string) {
		return elementID("unwatched", d.Source, d.Store), d.Store
	})
	view.Title, view.Summary = headline(snap.Families)
	return view
}

func sorted[T any](rows []T, compare func(a, b T) int) []T {
	return slices.SortedStableFunc(slices.Values(rows), compare)
}

func criticalityRank(family *snapshot.Family) int {
	return slices.Index(rules.Criticalities(), rules.Criticality(family.Criticality))
}

func headline(families []*snapshot.Family) (title, summary string) {
	var firing, unread int
	incidents := map[string]bool{} // by dedup key, since families and receivers may share one
	for _, family := range families {
		if slices.ContainsFunc(family.Rules, func(r snapshot.Rule) bool { return r.Firing }) {
			firing++
		}
		if !family.Complete || familyState(family) == stateUnknown {
			unread++
		}
		for _, incident := range family.Incidents {
			incidents[incident.DedupKey] = true
		}
	}
	all := plural(len(families), "family", "families")
	parts := []string{plural(len(incidents), "open incident", "open incidents")}
	switch {
	case firing > 0 && unread > 0:
		parts = append(parts, plural(unread, "family", "families")+" not fully read")
		fallthrough
	case firing > 0:
		title = fmt.Sprintf("%d of %s firing", firing, all)
	case unread > 0:
		title = fmt.Sprintf("%d of %s not fully read", unread, all)
	default:
		title = "Nothing is firing in " + all
	}
	return title, strings.Join(parts, " · ")
}
