package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/message"
)

// Followed is a pending letter that has just been read, for a family that looks for evidence of how its letters stand.
type Followed struct {
	Family collectors.Family
	Book   BookID
	// Record is 0 for a letter without one. Replaces is its record in a family that has lost the store, or 0.
	Record, Replaces RecordID
	Event, Key       collectors.Fingerprint
	// Stamp is the store's own, or zero if that is missing or still to come. Undated means that it is not the time of the failure.
	Stamp   time.Time
	Undated bool

	Consumer string
	// ConsumerIsGroup means that Consumer is what the broker calls it, and not the name of a connector or a handler.
	ConsumerIsGroup bool
	ReplayGrace     time.Duration

	// New means that it was not there at the last read of its store, and Arrived that it has been counted as an arrival.
	New, Arrived bool
	// Changed marks a row that has been updated, and so may have failed again.
	Changed bool
	// FailedReplay means that it has the replay marker, or that its event has failed before.
	FailedReplay bool
	// Reopened means that a person has just taken its ending back.
	Reopened bool
}

// follow reports a letter whose record has been written. earlier is its entry in the family, if it was counted before.
func (a *addition) follow(view claim, record *Record, earlier *entry, arrives, isNews bool) {
	if !view.watch.Followed {
		return
	}
	m, envelope := a.letter.Message, &view.watch.Envelope
	id, _ := envelope.ID.Read(m)
	key, _ := envelope.Key.Read(m)
	f := Followed{
		Family: record.Family, Book: record.Book, Record: record.ID,
		Event: collectors.FingerprintOf(id), Key: collectors.FingerprintOf(key),
		Undated:  view.failure.latest != 0 || view.failure.at != a.stamp,
		Consumer: record.Consumer, ConsumerIsGroup: record.Consumer != "" && (a.letter.Consumer != "" || message.NamesGroup(m)),
		ReplayGrace: view.watch.ReplayGrace,
		New:         a.novelty == fresh, Arrived: arrives, Changed: earlier != nil && isNews,
		FailedReplay: a.isFailedReplay(view, record), Reopened: earlier != nil && a.kindOf(earlier).Reopened,
	}
	if a.stamp <= a.now {
		f.Stamp = a.stamp.time()
	}
	for i := range a.before {
		if k := a.kindOf(&a.before[i]); k.dlq == nil && k.Standing.pending() {
			f.Replaces = cmp.Or(f.Replaces, a.before[i].record)
		}
	}
	a.ledger.changes.Followed = append(a.ledger.changes.Followed, f)
}

// provisional reports whether some letter has been read without the fields that the schema registry would have given it.
func (l *Ledger) provisional() bool {
	return slices.ContainsFunc(l.books, func(b *book) bool {
		return b.index.kinds.count(func(k *kindSlot) bool { return k.Reading == provisional }) > 0
	})
}

// SelectRecords adds to a selection those of the records that are pending in its family and on this source.
// Unlike Select, it looks at no other letter.
func (l *Ledger) SelectRecords(records []Record, into *Selected) {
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
			b.selectRecord(record, into, &runs)
		}
		l.addLetters(b, runs.Runs(), into)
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

func (b *book) selectRecord(record *Record, into *Selected, runs *decision.RunBuilder) {
	defer b.ledger.lock()()
	entries := b.index.at(record.At)
	own := slices.IndexFunc(entries, func(e entry) bool { return e.record == record.ID && b.kindOf(&e).Family == into.Family })
	if own < 0 || !b.kindOf(&entries[own]).decidable() || b.outcomeOfHeld(record.At, &entries[own]).ending != "" {
		return
	}
	runs.Add(record.At, b.runStamp(entries[own].stamp, entries[own].version))
	into.add(record, false)
	for i := range entries {
		into.alsoClaimedBy(b.kindOf(&entries[i]).Family)
	}
}
