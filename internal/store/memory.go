package store

import (
	"log/slog"
	"maps"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// recordsInMemory is how many of the last records a store without a file keeps.
const recordsInMemory = 4096

// memory takes the place of the file in a store that writes nothing.
type memory struct {
	saved     state
	parts     map[partKey][]byte
	records   recordSet
	order     []ledger.RecordID // oldest first
	decisions []loggedDecision
	// interrupted is set from the beginning of a run until its clean stop.
	interrupted bool
}

// InMemory returns an empty store that writes nothing and starts no goroutine. It keeps every part,
// but only the last few thousand records, and it always has room.
func InMemory() *Store { return inMemory(newState(), map[partKey][]byte{}) }

func inMemory(saved state, parts map[partKey][]byte) *Store {
	s := newStore(saved, slog.New(slog.DiscardHandler))
	s.memory = &memory{saved: saved, parts: parts, records: recordSet{}}
	return s
}

// Reopen returns what a restart would find of a store without a file: a copy of what it has saved.
func (s *Store) Reopen() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := inMemory(s.memory.saved.clone(), maps.Clone(s.memory.parts))
	next.memory.records, next.memory.order = maps.Clone(s.memory.records), slices.Clone(s.memory.order)
	next.memory.decisions, next.memory.interrupted = slices.Clone(s.memory.decisions), s.memory.interrupted
	return next
}

func (m *memory) apply(changes *batch) {
	m.saved.apply(changes)
	m.decisions = append(m.decisions, changes.decisions...)
	if len(changes.cleared) > 0 {
		maps.DeleteFunc(m.parts, func(at partKey, _ []byte) bool { return changes.cleared[at.book] })
	}
	for at, data := range changes.parts {
		if data == nil {
			delete(m.parts, at)
		} else {
			m.parts[at] = data
		}
	}
	for _, step := range changes.records {
		for _, written := range step.Written {
			if _, known := m.records[written.ID]; !known {
				m.order = append(m.order, written.ID)
			}
		}
		m.records.apply(step.Changes, func(ledger.RecordID) bool { return true })
	}
	for ; len(m.order) > recordsInMemory; m.order = m.order[1:] {
		delete(m.records, m.order[0])
	}
}

// recordSet is some records, to which changes do what they do to the file.
type recordSet map[ledger.RecordID]Letter

// identity is what the records of one letter in one family have in common.
type identity struct {
	book   ledger.BookID
	at     collectors.Position
	stamp  int64
	family collectors.Family
}

func identityOf(r *ledger.Record) identity { return identity{r.Book, r.At, millis(r.Stamp), r.Family} }

// apply leaves out the written records that are not wanted.
func (set recordSet) apply(changes ledger.Changes, wanted func(ledger.RecordID) bool) {
	again := map[identity]bool{}
	for i := range changes.Written {
		if written := &changes.Written[i]; written.Again {
			again[identityOf(&written.Record)] = true
		}
	}
	if len(changes.Cleared)+len(again) > 0 {
		maps.DeleteFunc(set, func(_ ledger.RecordID, l Letter) bool {
			if l.Ending == "" {
				return slices.Contains(changes.Cleared, l.Book)
			}
			return again[identityOf(&l.Record)]
		})
	}
	for i := range changes.Written {
		if written := &changes.Written[i]; wanted(written.ID) {
			set[written.ID] = Letter{Record: written.Record}
		}
	}
	for _, ended := range changes.Ended {
		if l, exists := set[ended.ID]; exists {
			l.Ending, l.Ended = ended.Ending, ended.Time
			set[ended.ID] = l
		}
	}
	for _, id := range changes.Withdrawn {
		if set[id].Ending == "" {
			delete(set, id)
		}
	}
}
