package store

import (
	"fmt"
	"maps"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

type sections map[Section]Entries

// set deletes an entry whose value is nil, and a section with its last entry.
func (all sections) set(section Section, key string, value []byte) {
	if value == nil {
		delete(all[section], key)
		if len(all[section]) == 0 {
			delete(all, section)
		}
		return
	}
	if all[section] == nil {
		all[section] = Entries{}
	}
	all[section][key] = value
}

// state is what a store holds whole in memory: everything but parts, records and the entries of the decision log.
type state struct {
	sections sections
	books    map[ledger.BookID]ledger.Book
	lastStep int64
	lastID   int64
	log      logIndex
}

func newState() state {
	return state{sections: sections{}, books: map[ledger.BookID]ledger.Book{}, log: logIndex{lastSettlement: map[string]decision.Number{}}}
}

func (s state) clone() state {
	copied := state{sections{}, maps.Clone(s.books), s.lastStep, s.lastID, s.log.clone()}
	for section, entries := range s.sections {
		copied.sections[section] = maps.Clone(entries)
	}
	return copied
}

func (s *state) apply(changes *batch) {
	for at, value := range changes.entries {
		s.sections.set(at.section, at.key, value)
	}
	for id, book := range changes.books {
		if book == nil {
			delete(s.books, id)
		} else {
			s.books[id] = *book
		}
	}
	for _, d := range changes.decisions {
		s.log.note(d)
	}
	s.lastID = max(s.lastID, changes.lastID)
}

// asBatch returns the changes that make this state out of an empty one.
func (s state) asBatch() *batch {
	whole := newBatch()
	for section, entries := range s.sections {
		for key, value := range entries {
			whole.entries[entryKey{section, key}] = value
		}
	}
	for id, book := range s.books {
		whole.books[id] = &book
	}
	whole.lastID = s.lastID
	return whole
}

// checksum is the XOR of a hash of every entry and book. Neither SQLite nor bbolt notices a changed bit in a value.
func (s state) checksum() uint64 { return newState().checksumChange(s.asBatch()) }

// checksumChange returns the bits of the checksum that the changes flip.
func (s state) checksumChange(changes *batch) (flipped uint64) {
	for at, value := range changes.entries {
		flipped ^= entryHash(at, s.sections[at.section][at.key]) ^ entryHash(at, value)
	}
	for id, book := range changes.books {
		if old, exists := s.books[id]; exists {
			flipped ^= bookHash(old)
		}
		if book != nil {
			flipped ^= bookHash(*book)
		}
	}
	return flipped
}

// entryHash is 0 for an entry that does not exist. It is the same in formats 1 and 2.
func entryHash(at entryKey, value []byte) uint64 {
	if value == nil {
		return 0
	}
	return hashOf(string(at.section)+"\x00"+at.key, value)
}

func bookHash(b ledger.Book) uint64 {
	return hashOf(fmt.Sprintf("%d %q %q %q %q %d", b.ID, b.Source, b.Kind, b.Store, b.Wording, millis(b.Unwatched)), b.Head)
}

func partHash(at partKey, data []byte) int64 {
	return int64(hashOf(fmt.Sprint(at.book, at.id), data))
}

func hashOf(name string, value []byte) uint64 {
	digest := xxhash.NewWithSeed(xxhash.Sum64String(name))
	_, _ = digest.Write(value)
	return digest.Sum64()
}
