// Package store keeps what must survive a restart in one SQLite file, and writes its changes in single transactions.
// Sections and the heads of books are also held in memory, and a goroutine of its own does the writing,
// so a failing disk costs durability and nothing else.
package store

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Format is the version of the file's layout and of every encoding stored in it.
// Raising it takes a migration from each earlier one.
const Format = 2

// Section is a group of entries with one owner.
type Section string

// Entries maps a key to its bytes, which are never changed in place.
type Entries = map[string][]byte

// waitTimeout is how long Open and Close wait for the writer.
const waitTimeout = 2 * time.Second

// Store holds key-value sections, and is the ledger's Storage. It is safe for concurrent use,
// but only one goroutine should change and commit it, since a commit takes whatever has been changed so far.
type Store struct {
	log    *slog.Logger
	writer *writer // nil if a commit goes straight to memory
	memory *memory // nil if they go to the disk
	// reader is nil while there is no file to read parts and records from.
	reader atomic.Pointer[reader]
	// followsRun is set if the state came from ledger.db. A new folder, or one of format 1, cannot have the sign of a clean stop.
	followsRun bool

	// appending keeps decisions in the order of their hashes, which take too long to be worked out under mu.
	appending sync.Mutex

	mu      sync.Mutex
	current state // with every change, committed or not
	// A change moves through these three batches. The last two are always empty without a writer.
	uncommitted, committed, writing *batch
	retention                       *Retention // nil until it is set
	generation                      uint64
	disk                            diskStatus
	phase                           runPhase
	alive                           time.Time // the last sign of life
}

func newStore(from state, log *slog.Logger) *Store {
	return &Store{log: log, current: from.clone(), uncommitted: newBatch(), committed: newBatch(), writing: newBatch()}
}

// Sections lists the sections that hold entries.
func (s *Store) Sections() []Section {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.current.sections))
}

// Entries returns a copy of a section.
func (s *Store) Entries(section Section) Entries {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.current.sections[section])
}

// Get returns one entry, or nil.
func (s *Store) Get(section Section, key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current.sections[section][key]
}

// Put sets one entry. Nil deletes it.
func (s *Store) Put(section Section, key string, value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(section, key, value)
}

// Replace makes a section hold exactly these entries. Only the difference is written.
func (s *Store) Replace(section Section, entries Entries) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.current.sections[section] {
		if _, kept := entries[key]; !kept {
			s.put(section, key, nil)
		}
	}
	for key, value := range entries {
		s.put(section, key, value)
	}
}

func (s *Store) put(section Section, key string, value []byte) {
	old, exists := s.current.sections[section][key]
	if exists == (value != nil) && bytes.Equal(old, value) {
		return
	}
	s.uncommitted.entries[entryKey{section, key}] = value
	s.current.sections.set(section, key, value)
}

// Commit makes one transaction of all that was put or queued since the last commit, starts writing it, and returns
// at once. The channel is closed when everything committed so far is on the disk, or when the disk is known to fail.
// What could not be written is kept, and goes into the next transaction.
func (s *Store) Commit() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := s.uncommitted
	changes.lastID = s.current.lastID
	s.uncommitted = newBatch()
	if s.writer == nil {
		s.memory.apply(changes)
		return closed
	}
	s.committed.merge(changes)
	switch {
	case !s.committed.isEmpty():
		s.writer.wake()
		if s.disk.works() {
			return s.committed.tried
		}
	case !s.writing.isEmpty() && s.disk.works():
		return s.writing.tried
	}
	return closed
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Writable reports whether the last write reached the disk, and the present one, if any, is getting on.
func (s *Store) Writable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.disk.works()
}

// Close commits a last time and releases the folder. It waits for the disk for two seconds at most.
func (s *Store) Close() {
	s.Commit()
	if s.writer == nil {
		s.leaveStopSign()
		return
	}
	s.writer.stop()
	await(s.writer.stopped)
}

func await(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(waitTimeout):
	}
}
