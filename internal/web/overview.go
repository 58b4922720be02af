package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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

// notice is something about dlqwatch itself that changes how every page is to be read.
type notice struct {
	Tone       tone
	Lead, Text string
	// Alert names the runbook section, if there is one.
	Alert string
}

// stalledAfter is the age at which a snapshot no longer shows the present. DlqwatchStalled has the same.
const stalledAfter = 2 * time.Minute

// notices leaves out, on the page of a family, the receivers and sources that cannot concern it.
func notices(snap *snapshot.Snapshot, family *snapshot.Family, now time.Time) []notice {
	var all []notice
	add := func(holds bool, n notice) {
		if holds {
			all = append(all, n)
		}
	}
	add(now.Sub(snap.Time) > stalledAfter, notice{toneCritical, "Evaluation has stopped.", "All of this is from " + ago(now, snap.Time) + ".", "DlqwatchStalled"})
	for _, r := range snap.Receivers {
		used := family == nil || slices.ContainsFunc(family.Rules, func(rule snapshot.Rule) bool { return slices.Contains(rule.Receivers, r.Name) })
		failing := used && receiverState(r).Tone == toneError
		add(failing && r.Pages, notice{toneError, "Pages to " + r.Name + " are not getting through.", r.LastError, "DlqwatchCannotPage"})
		add(failing && !r.Pages, notice{toneWarning, "Posts to " + r.Name + " are not getting through.", r.LastError, "DlqwatchCannotPost"})
	}
	for _, s := range snap.Sources {
		add((family == nil || !family.Complete) && sourceState(s).Tone == toneError, notice{toneUnknown, "Source " + string(s.Name) + " cannot be read.", s.Error, "DlqwatchSourceDown"})
	}
	if j := snap.Journal; j != nil {
		add(!j.Up && j.Error != "", notice{toneError, "The journal cannot be reached.", "Paging goes on, but nothing can be settled or silenced: " + j.Error, "DlqwatchJournalDown"})
		add(j.DecisionsUnknown, notice{Tone: toneUnknown, Lead: "The journal has not been read yet.", Text: "Letters that were settled may be counted as pending, and silences may be missing."})
	}
	add(!snap.StateWritable, notice{toneError, "The state file cannot be written.", "Pages still go out, but a restart would forget what happened.", "DlqwatchCannotStore"})
	add(!snap.ReloadSuccessful, notice{toneWarning, "The last reload failed.", "The old configuration keeps running.", "DlqwatchReloadFailed"})
	add(!snap.Ready, notice{Tone: tonePending, Lead: "Starting.", Text: "Not every source has been tried yet."})
	add(snap.DryRun, notice{Tone: toneHeld, Lead: "Dry run.", Text: "Pages are logged and not sent."})
	return all
}
