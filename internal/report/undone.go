package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/store"
)

// decisionsPerRead is small because an entry holds its letters.
const decisionsPerRead = 100

// A record holds only its letter's latest state, so an undo overwrites the ending that an earlier period has counted.
// The log of decisions still has that ending, and the functions here take it from there.

// decisionsOn is the settlements that name one letter, in the order in which they apply. They lack their letters.
type decisionsOn []*decision.Entry

func isUndo(e *decision.Entry) bool { return e.Settlement != nil && e.Settlement.Ending == "" }

// endingAt returns the settlement by which the letter had ended just before a time, if that was undone later.
func (d decisionsOn) endingAt(at time.Time) (ending *decision.Entry) {
	if at.IsZero() || !slices.ContainsFunc(d, func(e *decision.Entry) bool { return isUndo(e) && !e.Time.Before(at) }) {
		return nil
	}
	for _, e := range d {
		switch {
		case !e.Time.Before(at):
		case isUndo(e):
			ending = nil
		case ending == nil || e.Settlement.Evidence == nil: // Evidence ends only what is pending.
			ending = e
		}
	}
	return ending
}

// settlementsOf finds the settlements of each record of a page, by the record's index.
// It returns none unless something was undone at or after the first bound of the period, since only that changes its counts.
func (f Folder) settlementsOf(ctx context.Context, page *store.LetterPage, period Query) (map[int]decisionsOn, error) {
	firstBound, undone := cmp.Or(period.Since, period.Until), false
	if firstBound.IsZero() || len(page.Records) == 0 {
		return nil, nil
	}
	err := f.History.EachDecisionByHand(ctx, func(e decision.Entry) { undone = undone || (isUndo(&e) && !e.Time.Before(firstBound)) })
	if err != nil || !undone {
		return nil, err
	}

	index, found := f.indexRecords(page), map[int]decisionsOn{}
	for after := decision.Number(0); ; {
		logged, err := f.History.Decisions(after, decisionsPerRead)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(logged) == 0 {
			break
		}
		after = logged[len(logged)-1].Number
		for i := range logged {
			// `report --verify` tells of an entry that cannot be read.
			if entry, err := logged[i].Entry(); err == nil && entry.Settlement != nil {
				for _, record := range index.namedBy(entry.Settlement) {
					found[record] = append(found[record], &entry)
				}
				entry.Settlement.Letters = nil
			}
		}
	}
	for _, decisions := range found {
		slices.SortFunc(decisions, func(a, b *decision.Entry) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID)) })
	}
	return found, nil
}

// recordIndex has the records of a page by store, in the order of their positions.
type recordIndex map[string][]indexedRecord

type indexedRecord struct {
	*store.BriefRecord
	index  int
	source collectors.SourceName
	family collectors.Family
}

func (f Folder) indexRecords(page *store.LetterPage) recordIndex {
	index := recordIndex{}
	for i := range page.Records {
		r := &page.Records[i]
		book := f.History.Books[r.Book]
		index[book.Store] = append(index[book.Store], indexedRecord{r, i, book.Source, page.Groups[r.Group].Family})
	}
	for _, records := range index {
		slices.SortFunc(records, func(a, b indexedRecord) int { return a.At.Compare(b.At) })
	}
	return index
}

// namedBy lists the records that a settlement is about. As in the ledger, it follows a source or a family that was renamed.
func (x recordIndex) namedBy(s *decision.Settlement) (indexes []int) {
	for _, letters := range s.Letters {
		records := x[letters.Store]
		for run := range letters.Runs.All() {
			first, _ := slices.BinarySearchFunc(records, collectors.Position{Partition: run.Partition, Offset: run.First},
				func(r indexedRecord, at collectors.Position) int { return r.At.Compare(at) })
			for _, r := range records[first:] {
				if r.At.Partition != run.Partition || r.At.Offset > run.Last {
					break
				}
				if run.Has(r.At, r.Stamp) && !slices.Contains(letters.OtherSources, r.source) && !slices.Contains(s.OtherFamilies, r.family) {
					indexes = append(indexes, r.index)
				}
			}
		}
	}
	return indexes
}
