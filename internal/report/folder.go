package report

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/history"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/message"
	"dlqwatch/internal/store"
	"dlqwatch/internal/timeline"
)

// Folder is the Ledger in a state folder, whether or not a `serve` is using it.
type Folder struct{ History *store.History }

// Outline implements Ledger.
func (f Folder) Outline(ctx context.Context, query Query) (*Outline, error) {
	o := &Outline{Now: time.Now().Truncate(time.Millisecond), Families: map[collectors.Family]*FamilyOutline{}}
	// For a family that was not asked for, this returns an outline that is not kept.
	family := func(name collectors.Family) *FamilyOutline {
		outline := cmp.Or(o.Families[name], &FamilyOutline{})
		if len(query.Families) == 0 || slices.Contains(query.Families, name) {
			o.Families[name] = outline
		}
		return outline
	}

	counts, err := f.History.RecordCounts()
	if err != nil {
		return nil, err
	}
	for _, name := range f.History.Families {
		family(name).Records = counts[name]
	}
	entries, err := f.History.Timeline(ctx, store.TimelineSearch{Families: query.Families}, o.Now)
	if err != nil {
		return nil, err
	}
	watches := map[collectors.Family][]timeline.Entry{}
	for _, entry := range entries {
		if outline := family(entry.Family); entry.Watch != nil {
			watches[entry.Family] = append(watches[entry.Family], entry)
		} else if entry.Overlaps(query.Since, query.Until) {
			outline.Entries = append(outline.Entries, entry)
		}
	}
	liftedBy := map[string]string{}
	err = f.History.EachDecisionByHand(ctx, func(e decision.Entry) {
		switch s := e.Settlement; {
		case e.Lift != "":
			liftedBy[string(e.Lift)] = e.By
		case s != nil && query.covers(e.Time):
			outline := family(s.Family)
			outline.Decisions = append(outline.Decisions, Decision{string(e.ID), e.Time.UTC(), s.Ending.State(), s.Count, e.By, e.Why})
		}
	})
	if err != nil {
		return nil, err
	}
	gaps, err := f.History.Gaps()
	for name, outline := range o.Families {
		outline.Unwatched = unwatchedIn(watches[name], query.Since, query.end(o.Now))
		outline.Missing = missingOf(name, gaps, watches[name], query.Since)
		outline.noteLifts(liftedBy)
		outline.Configured = outline.mayHaveRun(watches[name], query)
	}
	return o, err
}

func (q Query) covers(at time.Time) bool {
	return !at.Before(q.Since) && (q.Until.IsZero() || at.Before(q.Until))
}

// noteLifts keeps who lifted this family's silences. liftedBy has those of all families.
func (o *FamilyOutline) noteLifts(liftedBy map[string]string) {
	o.LiftedBy = map[string]string{}
	for _, entry := range o.Entries {
		if entry.Silence != nil && liftedBy[entry.Silence.ID] != "" {
			o.LiftedBy[entry.Silence.ID] = liftedBy[entry.Silence.ID]
		}
	}
}

var missingReasons = map[store.GapReason]MissingReason{
	store.NotStarted: NotStarted, store.PurgedEndings: LettersPurged, store.PurgedTimeline: TimelinePurged, store.NoRoom: Unrecorded,
}

// missingOf lists the gaps in the family's records that end at or after since.
func missingOf(family collectors.Family, gaps []store.Gap, watches []timeline.Entry, since time.Time) (missing []Missing) {
	for _, gap := range gaps {
		reason, told := missingReasons[gap.Reason]
		if reason == NotStarted && len(watches) > 0 && watches[0].Watch.Added {
			gap.Until = later(gap.Until, watches[0].From)
		}
		if told && (gap.Family == "" || gap.Family == family) && !gap.Until.Before(since) {
			missing = append(missing, Missing{gap.Until.UTC(), reason})
		}
	}
	slices.SortStableFunc(missing, func(a, b Missing) int { return a.Until.Compare(b.Until) })
	return missing
}

// mayHaveRun is false only where the records show that the family was not in the configuration for all of the period,
// or where it went so long ago that nothing is left of it.
func (o *FamilyOutline) mayHaveRun(watches []timeline.Entry, query Query) bool {
	if len(watches) == 0 {
		return slices.ContainsFunc(o.Missing, func(m Missing) bool { return m.Reason == LettersPurged || m.Reason == TimelinePurged })
	}
	return slices.ContainsFunc(o.Unwatched, func(u Unwatched) bool { return u.Reason != timeline.NotConfigured }) ||
		slices.ContainsFunc(watches, func(w timeline.Entry) bool { return w.Overlaps(query.Since, query.Until) })
}

// Page implements Ledger.
func (f Folder) Page(ctx context.Context, query PageQuery) (*Page, error) {
	since, until := query.Since, query.Until
	if query.AnyTime {
		since, until = time.Time{}, time.Time{}
	}
	stored, err := f.History.PendingDuring(query.Families, since, until, query.After)
	if err != nil {
		return nil, err
	}
	settlements, err := f.settlementsOf(ctx, &stored, query.Query)
	if err != nil {
		return nil, err
	}

	page := &Page{Rows: make([]Row, 0, len(stored.Records)), Next: stored.Next}
	distinct := map[Group]int64{} // Records of different decisions often read the same.
	indexOf := func(group Group) int64 {
		if _, known := distinct[group]; !known {
			distinct[group], page.Groups = int64(len(page.Groups)), append(page.Groups, group)
		}
		return distinct[group]
	}
	indexes := make([]int64, len(stored.Groups))
	for i := range stored.Groups {
		indexes[i] = indexOf(groupOf(&stored.Groups[i]))
	}
	var name []byte
	for i, r := range stored.Records {
		name = append(append(append(name[:0], stored.Groups[r.Group].Family...), 0), f.History.Books[r.Book].Store...)
		for _, number := range [...]uint64{uint64(r.At.Partition), r.At.Offset, uint64(r.Stamp)} {
			name = binary.BigEndian.AppendUint64(name, number)
		}
		identity := xxhash.Sum64(name)
		if query.Passes > 1 && identity%query.Passes != query.Pass {
			continue
		}
		row := Row{rowIdentity: int64(identity), rowRecord: int64(r.ID), rowGroup: indexes[r.Group], rowFailed: r.Failed, rowEnded: r.Ended}
		if decisions := settlements[i]; decisions != nil {
			group := page.Groups[row[rowGroup]]
			group.Reopened = decisions.endingAt(query.Since) != nil
			if ending := decisions.endingAt(query.Until); ending != nil {
				group.Outcome, row[rowEnded] = outcomeOf(ending.Settlement.Ending, ending), ending.Time.UnixMilli()
			}
			row[rowGroup] = indexOf(group)
		}
		page.Rows = append(page.Rows, row)
	}
	return page, nil
}

func groupOf(l *store.Letter) Group {
	return Group{
		Family: l.Family, Type: l.Type, Consumer: l.Consumer, Outcome: outcomeOf(l.Ending, l.Decision),
		Failure: Failure{Cause: l.Cause.ID, Reason: cmp.Or(l.Reason, message.Other), Frame: l.Cause.Frame, Error: l.Cause.Text},
	}
}

// outcomeOf takes the entry that made the ending, or nil.
func outcomeOf(how collectors.Ending, entry *decision.Entry) Outcome {
	outcome := Outcome{How: how}
	if entry == nil || entry.Settlement == nil {
		return outcome
	}
	outcome.By, outcome.Why = entry.By, entry.Why
	if entry.Settlement.Evidence != nil {
		evidence := *entry.Settlement.Evidence
		outcome.By, outcome.Why, evidence.Actor, evidence.Reason = evidence.Actor, evidence.Reason, "", ""
		outcome.Evidence = evidence.String()
	}
	return outcome
}

// Letters implements Ledger.
func (f Folder) Letters(_ context.Context, records []ledger.RecordID) (map[ledger.RecordID]*history.Letter, error) {
	return history.ByRecord(f.History, records)
}
