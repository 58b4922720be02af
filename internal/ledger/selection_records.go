package ledger

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
)

// SelectRecords adds to a selection those of the records that are pending in its family and on this source.
// Unlike Select, it looks at no other letter. evidenceAfter has, for each record, the time after which its evidence came.
// A letter is left out if an ending of it has been taken back since then, or if it may have failed again.
func (l *Ledger) SelectRecords(records []Record, evidenceAfter map[RecordID]time.Time, into *Selected) {
	byBook := map[BookID][]*Record{}
	for i := range records {
		byBook[records[i].Book] = append(byBook[records[i].Book], &records[i])
	}
	for _, id := range slices.Sorted(maps.Keys(byBook)) {
		b := l.claimedBook(id, into.Family)
		if b == nil {
			continue
		}
		b.beginSelection(into.Family, into)
		slices.SortFunc(byBook[id], func(x, y *Record) int { return x.At.Compare(y.At) })
		var runs decision.RunBuilder
		for _, record := range byBook[id] {
			b.selectRecord(record, evidenceAfter[record.ID], into, &runs)
		}
		b.addSelected(runs.Runs(), into)
	}
}

// claimedBook returns nil unless the book is open, and the family claims its store.
func (l *Ledger) claimedBook(id BookID, family collectors.Family) *book {
	defer l.lock()()
	if i := slices.IndexFunc(l.books, func(b *book) bool { return b.stored.ID == id && b.claimant(family) != nil }); i >= 0 {
		return l.books[i]
	}
	return nil
}

func (b *book) selectRecord(record *Record, evidenceAfter time.Time, into *Selected, runs *decision.RunBuilder) {
	defer b.ledger.lock()()
	entries := b.index.at(record.At)
	own := slices.IndexFunc(entries, func(e entry) bool { return e.record == record.ID && b.kindOf(&e).Family == into.Family })
	if own < 0 || !b.kindOf(&entries[own]).decidable() {
		return
	}
	o := b.outcomeOfHeld(record.At, &entries[own])
	if o.ending != "" || max(millisOf(o.undone), b.ledger.updatedRows[record.ID]) > millisOf(evidenceAfter) {
		return
	}
	runs.Add(record.At, b.runStamp(entries[own].stamp, entries[own].version))
	into.add(record, false)
	for i := range entries {
		into.alsoClaimedBy(b.kindOf(&entries[i]).Family)
	}
}
