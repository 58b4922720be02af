package store

import (
	"maps"

	"dlqwatch/internal/ledger"
	"dlqwatch/internal/timeline"
)

type entryKey struct {
	section Section
	key     string
}

type partKey struct {
	book ledger.BookID
	id   ledger.PartID
}

// batch is changes that are written together. Of an entry, a book or a part it holds only the last value,
// so that it does not grow with time while the disk fails. A nil value is a deletion.
type batch struct {
	entries   map[entryKey][]byte
	books     map[ledger.BookID]*ledger.Book
	lastID    int64
	decisions []loggedDecision
	timeline  []timeline.Entry
	letterChanges
	// tried is closed when the attempt to write the batch is over.
	tried chan struct{}
}

// letterChanges is the part of a batch that means nothing once the file is lost.
type letterChanges struct {
	cleared        map[ledger.BookID]bool // the books whose earlier parts are deleted
	parts          map[partKey][]byte
	partBytes      int64
	records        []step // in their order
	written, ended int
}

// step is what one call of Queue does to records. The file has the number of the last step in it,
// which tells a reader beside the writer which of the steps in memory it has yet to apply.
type step struct {
	number int64
	ledger.Changes
}

func newBatch() *batch {
	return &batch{
		entries:       map[entryKey][]byte{},
		books:         map[ledger.BookID]*ledger.Book{},
		letterChanges: noLetterChanges(),
		tried:         make(chan struct{}),
	}
}

func noLetterChanges() letterChanges {
	return letterChanges{cleared: map[ledger.BookID]bool{}, parts: map[partKey][]byte{}}
}

func (b *batch) isEmpty() bool {
	return len(b.entries)+len(b.books)+len(b.cleared)+len(b.parts)+len(b.records)+len(b.decisions)+len(b.timeline) == 0
}

func (b *batch) merge(later *batch) {
	maps.Copy(b.entries, later.entries)
	maps.Copy(b.books, later.books)
	b.lastID = max(b.lastID, later.lastID)
	b.decisions = append(b.decisions, later.decisions...)
	b.timeline = append(b.timeline, later.timeline...)
	for book := range later.cleared {
		b.clearParts(book)
	}
	for at, data := range later.parts {
		b.setPart(at, data)
	}
	for _, changes := range later.records {
		b.addRecords(changes)
	}
}

func (l *letterChanges) add(changes step) {
	for _, book := range changes.Cleared {
		l.clearParts(book)
	}
	for _, part := range changes.Parts {
		l.setPart(partKey{part.Book, part.ID}, part.Data)
	}
	changes.Books, changes.Parts = nil, nil
	l.addRecords(changes)
}

func (l *letterChanges) addRecords(changes step) {
	if len(changes.Cleared)+len(changes.Written)+len(changes.Ended)+len(changes.Withdrawn) > 0 {
		l.records = append(l.records, changes)
		l.written += len(changes.Written)
		l.ended += len(changes.Ended) + len(changes.Withdrawn)
	}
}

func (l *letterChanges) clearParts(book ledger.BookID) {
	l.cleared[book] = true
	for at, data := range l.parts {
		if at.book == book {
			l.partBytes -= int64(len(data))
			delete(l.parts, at)
		}
	}
}

func (l *letterChanges) setPart(at partKey, data []byte) {
	l.partBytes += int64(len(data) - len(l.parts[at]))
	l.parts[at] = data
}
