package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/decision"
)

// Selection chooses letters of one family, among those that their stores still hold. What is left empty lets all pass.
type Selection struct {
	Family collectors.Family
	// Settled chooses among the letters that a decision has ended, instead of the pending ones.
	Settled bool
	// IDs has ids as LetterID makes them.
	IDs  map[string]bool
	Keys map[collectors.KeyHash]bool
	// Among is nil, or the only letters that may be chosen.
	Among *decision.Set
	// Since and Until bound the time of the failure. Since is included, and Until is not.
	Since, Until time.Time
	// Passes is asked last. Of a letter without a record it is given only the position, times, key's hash, reason and cause.
	Passes func(*Record) bool
	// ByCause asks for Selected.Causes. Like Passes, it has the records read, which takes seconds for each million.
	ByCause bool
}

// Selected is the letters that a Selection has matched.
type Selected struct {
	// Settlement names them, and lacks only its ending.
	decision.Settlement
	// Latest is the latest of their failures.
	Latest time.Time
	Causes map[cause.ID]*SelectedCause
	// Incomplete means that a store of the family has not been read to its end, so that further letters may match.
	Incomplete bool
}

// SelectedCause counts the selected letters of one cause.
type SelectedCause struct {
	cause.Cause
	Reason  string
	Letters int64
}

// Select adds the source's letters to a selection. It holds the ledger for one block at a time, so it delays no reading.
func (l *Ledger) Select(ctx context.Context, s *Selection, into *Selected) error {
	into.Family = s.Family
	unlock := l.lock()
	books := slices.DeleteFunc(slices.Clone(l.books), func(b *book) bool { return b.claimant(s.Family) == nil })
	unlock()
	for _, b := range books {
		var runs decision.RunBuilder
		for _, partition := range b.beginSelection(s.Family, into) {
			if err := b.selectIn(ctx, collectors.Whole(partition), s, into, &runs); err != nil {
				return err
			}
		}
		b.addSelected(runs.Runs(), into)
	}
	return nil
}

func (b *book) addSelected(runs decision.Runs, into *Selected) {
	defer b.ledger.lock()()
	if len(runs) > 0 {
		into.Letters = append(into.Letters, b.lettersOf(runs))
	}
}

func (b *book) lettersOf(runs decision.Runs) decision.Letters {
	l := b.ledger
	others := slices.DeleteFunc(slices.Clone(l.options.Sources), func(name collectors.SourceName) bool { return name == l.plan.Source })
	return decision.Letters{Source: l.plan.Source, Kind: l.options.Kind, Store: b.store.Name, OtherSources: others, Runs: runs}
}

// beginSelection returns the partitions that hold letters.
func (b *book) beginSelection(family collectors.Family, into *Selected) []int32 {
	defer b.ledger.lock()()
	b.loadDecisions()
	onlyCounted := slices.ContainsFunc(b.claimant(family).dlqs, func(d *dlq) bool { return d.unread > 0 })
	into.Incomplete = into.Incomplete || b.behind() || onlyCounted
	return slices.Sorted(maps.Keys(b.index.partitions))
}

func (s *Selected) alsoClaimedBy(family collectors.Family) {
	if family != "" && family != s.Family && !slices.Contains(s.OtherFamilies, family) {
		s.OtherFamilies = append(s.OtherFamilies, family)
	}
}

func (b *book) selectIn(ctx context.Context, rest collectors.Range, s *Selection, into *Selected, runs *decision.RunBuilder) error {
	for rest.Len() > 0 {
		found, err := b.candidates(&rest, s, into)
		if err == nil && (s.Passes != nil || s.ByCause) {
			err = b.complete(found)
		}
		if err != nil {
			return err
		}
		for i := range found {
			if c := &found[i]; s.Passes == nil || s.Passes(&c.Record) {
				runs.Add(c.At, c.runStamp)
				into.add(&c.Record, s.ByCause)
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// candidate is a letter that passes as far as the index can tell.
type candidate struct {
	Record
	runStamp int64
}

// candidates takes the first block off a range, and returns what the index knows of its letters that match.
func (b *book) candidates(rest *collectors.Range, s *Selection, into *Selected) (found []candidate, err error) {
	defer b.ledger.lock()()
	blocks := b.index.overlapping(*rest)
	if len(blocks) == 0 {
		rest.From = rest.To
		return nil, nil
	}
	from, entries := rest.From, b.index.read(blocks[0])
	rest.From = max(blocks[0].last, blocks[0].last+1)
	for i := range entries {
		e, k := &entries[i], b.kindOf(&entries[i])
		at := collectors.Position{Partition: rest.Partition, Offset: e.offset}
		if e.offset < from || k.Family != s.Family || !k.decidable() || !s.takes(b.ledger.plan.Source, b.store.Name, at, e) || (b.outcomeOfHeld(at, e).ending != "") != s.Settled {
			continue
		}
		traits := Traits{Family: k.Family, DLQ: k.DLQ, Reason: k.Reason, Cause: cause.Cause{ID: k.Cause}}
		if known := b.recent.Causes[k.Family].ByID[k.Cause]; known != nil {
			traits.Cause = known.Cause
		}
		record := Record{ID: e.record, Book: b.stored.ID, At: at, Stamp: e.stamp.time(), Failed: e.failed.time(), KeyHash: e.key, Traits: traits}
		found = append(found, candidate{record, b.runStamp(e.stamp, e.version)})
		for _, other := range k.SharedWith.all() {
			into.alsoClaimedBy(other)
		}
	}
	return found, b.index.failure
}

func (s *Selection) takes(source collectors.SourceName, store string, at collectors.Position, e *entry) bool {
	failed := e.failed.time()
	return (len(s.Keys) == 0 || s.Keys[e.key]) && !failed.Before(s.Since) && (s.Until.IsZero() || failed.Before(s.Until)) &&
		(len(s.IDs) == 0 || s.IDs[LetterID(store, at, e.stamp.time())]) &&
		(s.Among == nil || s.Among.Has(source, store, at, int64(e.stamp)))
}

// complete replaces what the index knows of letters by their records, where there are any.
func (b *book) complete(letters []candidate) error {
	places := map[RecordID]int{}
	for i := range letters {
		if letters[i].ID != 0 {
			places[letters[i].ID] = i
		}
	}
	records, err := b.ledger.options.Storage.Records(slices.Sorted(maps.Keys(places)))
	for i := range records {
		letters[places[records[i].ID]].Record = records[i]
	}
	return err
}

func (s *Selected) add(r *Record, byCause bool) {
	if s.Count++; r.Failed.After(s.Latest) {
		s.Latest = r.Failed
	}
	if !byCause {
		return
	}
	if s.Causes == nil {
		s.Causes = map[cause.ID]*SelectedCause{}
	}
	if s.Causes[r.Cause.ID] == nil {
		s.Causes[r.Cause.ID] = &SelectedCause{Cause: r.Cause, Reason: r.Reason}
	}
	s.Causes[r.Cause.ID].Letters++
}
