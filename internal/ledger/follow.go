package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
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
	// Origin is the topic or subject on which the letter says that it failed, if it does.
	Origin      string
	ReplayGrace time.Duration

	// New means that it was not there at the last read of its store, and Arrived that it has been counted as an arrival.
	New, Arrived bool
	// Changed marks a row that has been updated, and so may have failed again.
	Changed bool
	// FailedReplay means that it has the replay marker, or that its event has failed before.
	FailedReplay bool
}

// Undo says that a person has taken back an ending of a pending letter, so that only what came later is evidence.
// It is reported even if this process never saw the letter ended, and may be reported again.
type Undo struct {
	Record RecordID
	Time   time.Time
}

func (b *book) reportUndo(record RecordID, o outcome) {
	if record != 0 && o.ending == "" && !o.undone.IsZero() {
		b.ledger.changes.Undone = append(b.ledger.changes.Undone, Undo{record, o.undone})
	}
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
		Origin: record.Origin, ReplayGrace: view.watch.ReplayGrace,
		New: a.novelty == fresh, Arrived: arrives, Changed: earlier != nil && isNews,
		FailedReplay: a.isFailedReplay(view, record),
	}
	if a.stamp <= a.now {
		f.Stamp = a.stamp.time()
	}
	for i := range a.before {
		if k := a.kindOf(&a.before[i]); k.dlq == nil && k.Standing.pending() {
			f.Replaces = cmp.Or(f.Replaces, a.before[i].record)
		}
	}
	if f.Changed && a.stamp == 0 {
		a.ledger.updatedRows[record.ID] = millisOf(a.ledger.options.Now())
	}
	a.ledger.changes.Followed = append(a.ledger.changes.Followed, f)
}

// updateKept outlasts the way of a report to the tracker, and of a conclusion from before it back to SelectRecords.
const updateKept = time.Minute

func (l *Ledger) forgetUpdates() {
	before := millisOf(l.options.Now().Add(-updateKept))
	maps.DeleteFunc(l.updatedRows, func(_ RecordID, at millis) bool { return at < before })
}

// provisional reports whether some letter has been read without the fields that the schema registry would have given it.
func (l *Ledger) provisional() bool {
	return slices.ContainsFunc(l.books, func(b *book) bool {
		return b.index.kinds.count(func(k *kindSlot) bool { return k.Reading == provisional }) > 0
	})
}
