package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dlqwatch/internal/timeline"
)

// replicaSkew is how far apart two replicas may see the same incident or silence.
const replicaSkew = time.Minute

// mergeOutlines fills in what the ledgers know of the family apart from its letters.
func (t *tally) mergeOutlines() {
	t.Incidents, t.Replays, t.Silences, t.Decisions = []Incident{}, []Replay{}, []Silence{}, []Decision{}
	liftedBy := map[string]string{}
	for _, outline := range t.outlines {
		t.Decisions = append(t.Decisions, outline.Decisions...)
		maps.Copy(liftedBy, outline.LiftedBy)
	}
	for _, e := range mergeEntries(t.outlines) {
		if !e.Overlaps(t.query.Since, t.query.Until) {
			continue
		}
		switch e.Kind() {
		case timeline.Incidents:
			t.Incidents = append(t.Incidents, Incident{*e.Incident, e.From, e.To})
		case timeline.Replays:
			t.Replays = append(t.Replays, Replay{*e.Replay, e.From, e.To})
		case timeline.Silences:
			t.Silences = append(t.Silences, Silence{*e.Silence, e.From, e.To, liftedBy[e.Silence.ID]})
		}
	}
	slices.SortStableFunc(t.Decisions, func(a, b Decision) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	t.Decisions = slices.CompactFunc(t.Decisions, func(a, b Decision) bool { return a.ID == b.ID })

	unwatched := t.outlines[0].Unwatched
	for _, outline := range t.outlines[1:] {
		unwatched = unwatchedByBoth(unwatched, outline.Unwatched)
	}
	fullest := slices.MinFunc(t.outlines, func(a, b *FamilyOutline) int { return a.completeSince().Compare(b.completeSince()) })
	t.Missing = append([]Missing{}, fullest.Missing...)
	t.Unwatched = append([]Unwatched{}, sinceRecordsBegan(unwatched, t.Missing)...)
}

// completeSince is the time after which the ledger lacks no record of the family, or zero if it lacks none in the period.
func (o *FamilyOutline) completeSince() (since time.Time) {
	for _, missing := range o.Missing {
		since = later(since, missing.Until)
	}
	return since
}

// mergedEntry is one incident, replay or silence as one or more ledgers have it.
type mergedEntry struct {
	timeline.Entry
	ledgers []int
}

// mergeEntries joins the entries that replicas have of one thing, and returns all in the order of their beginning.
func mergeEntries(outlines []*FamilyOutline) (merged []*mergedEntry) {
	var all []*mergedEntry
	for i, outline := range outlines {
		for _, entry := range outline.Entries {
			if entry.Replay != nil {
				replay, seen := *entry.Replay, seenInTime(entry, outline, outlines)
				if seen > 0 && seen >= replay.Messages {
					continue
				}
				replay.Messages, entry.Replay = replay.Messages-seen, &replay
			}
			all = append(all, &mergedEntry{entry, []int{i}})
		}
	}
	slices.SortStableFunc(all, func(a, b *mergedEntry) int { return a.From.Compare(b.From) })
	bySubject := map[subject][]*mergedEntry{}
	for _, next := range all {
		about := subjectOf(next.Entry)
		candidates := slices.DeleteFunc(bySubject[about], func(e *mergedEntry) bool { return e.isOverAt(next.From) })
		// Two entries of one ledger are different things, unless they begin together: it then migrated one replay twice, around a rollback.
		i := slices.IndexFunc(candidates, func(e *mergedEntry) bool {
			return !slices.Contains(e.ledgers, next.ledgers[0]) || e.From.Equal(next.From)
		})
		if i >= 0 {
			candidates[i].join(next)
		} else {
			merged, candidates = append(merged, next), append(candidates, next)
		}
		bySubject[about] = candidates
	}
	return merged
}

// seenInTime is for a replay that a process recorded while it caught up after a time of not watching. It counts the messages
// that another process had recorded during that time, too long before for the two entries to be joined.
func seenInTime(late timeline.Entry, own *FamilyOutline, all []*FamilyOutline) (most uint64) {
	missed := func(at time.Time) bool {
		// One gap may follow another, as when a source is still down after a restart.
		watchedFrom := late.From
		for _, gap := range slices.Backward(own.Unwatched) {
			if gap.From.After(watchedFrom) || watchedFrom.Sub(gap.To) > timeline.ReplayPause {
				continue
			}
			if watchedFrom = gap.From; !at.Before(gap.From) && !at.After(gap.To) {
				return true
			}
		}
		return false
	}
	for _, other := range all {
		var messages uint64
		for _, e := range other.Entries {
			if other != own && e.Replay != nil && e.Replay.Same(*late.Replay) && late.From.Sub(e.To) > timeline.ReplayPause && missed(e.To) {
				messages += e.Replay.Messages
			}
		}
		most = max(most, messages)
	}
	return most
}

// subject is what the entries of one thing have in common.
type subject struct {
	rule, dedupKey string
	replay         timeline.Replay
	silence        timeline.Silence
}

func subjectOf(e timeline.Entry) (about subject) {
	switch e.Kind() {
	case timeline.Incidents:
		about.rule, about.dedupKey = string(e.Incident.Rule), e.Incident.DedupKey
	case timeline.Replays:
		about.replay = *e.Replay
		about.replay.Messages = 0
	case timeline.Silences:
		about.silence = *e.Silence
		about.silence.Until = e.Silence.Until.UTC()
	}
	return about
}

func (e *mergedEntry) isOverAt(at time.Time) bool {
	margin := replicaSkew
	if e.Kind() == timeline.Replays {
		margin = timeline.ReplayPause
	}
	return !e.To.IsZero() && at.Sub(e.To) > margin
}

// join takes in an entry that does not begin earlier.
func (e *mergedEntry) join(other *mergedEntry) {
	e.ledgers = append(e.ledgers, other.ledgers...)
	switch e.Kind() {
	case timeline.Incidents:
		e.joinIncident(other.Entry)
	case timeline.Replays:
		e.To, e.Replay.Messages = later(e.To, other.To), max(e.Replay.Messages, other.Replay.Messages)
	case timeline.Silences:
		e.To = firstKnown(e.To, other.To)
	}
}

// joinIncident goes by the first resolve, which is the one that closes the incident at the receiver.
// A process that has given the family up does not know how the incident went on.
func (e *mergedEntry) joinIncident(other timeline.Entry) {
	own, theirs := e.Incident, other.Incident
	switch {
	case own.Outcome == timeline.FamilyRemoved && theirs.Outcome != timeline.FamilyRemoved:
		e.To, own.Outcome = other.To, theirs.Outcome
	case theirs.Outcome == timeline.Resolved:
		e.To, own.Outcome = firstKnown(e.To, other.To), timeline.Resolved
	}
	own.Delivered = firstKnown(own.Delivered, theirs.Delivered)
	if theirs.Severity.AtLeast(own.Severity) {
		own.Severity = theirs.Severity
	}
	own.Receivers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Receivers, theirs.Receivers))))
}

// firstKnown is the earlier of two times, of which either may be zero for none.
func firstKnown(a, b time.Time) time.Time { return earlier(cmp.Or(a, b), cmp.Or(b, a)) }
