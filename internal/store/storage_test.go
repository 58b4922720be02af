package store

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// model does what ledger.Changes says, in the plainest way.
type model struct {
	parts   map[partKey]string
	letters map[ledger.RecordID]Letter
}

func (m model) clone() model { return model{maps.Clone(m.parts), maps.Clone(m.letters)} }

func (m model) apply(changes ledger.Changes) {
	for _, book := range changes.Cleared {
		maps.DeleteFunc(m.parts, func(at partKey, _ string) bool { return at.book == book })
		maps.DeleteFunc(m.letters, func(_ ledger.RecordID, l Letter) bool { return l.Book == book && l.Ending == "" })
	}
	for _, part := range changes.Parts {
		m.parts[partKey{part.Book, part.ID}] = string(part.Data)
		if part.Data == nil {
			delete(m.parts, partKey{part.Book, part.ID})
		}
	}
	for _, w := range changes.Written {
		maps.DeleteFunc(m.letters, func(_ ledger.RecordID, l Letter) bool {
			return w.Again && l.Ending != "" && l.Book == w.Book && l.At == w.At && l.Stamp.Equal(w.Stamp) && l.Family == w.Family
		})
		m.letters[w.ID] = Letter{Record: w.Record}
	}
	for _, e := range changes.Ended {
		if l, exists := m.letters[e.ID]; exists {
			m.letters[e.ID] = Letter{Record: l.Record, Ending: e.Ending, Ended: e.Time}
		}
	}
	for _, id := range changes.Withdrawn {
		if m.letters[id].Ending == "" {
			delete(m.letters, id)
		}
	}
}

func randomChanges(random *rand.Rand, s *Store, books []ledger.Book) ledger.Changes {
	var changes ledger.Changes
	book := books[random.IntN(len(books))].ID
	someID := func() ledger.RecordID { return ledger.RecordID(1 + random.Int64N(s.NextID()-1)) }
	if random.IntN(12) == 0 {
		changes.Cleared = []ledger.BookID{book}
	}
	for range random.IntN(60) {
		data := [][]byte{nil, {}, fmt.Append(nil, random.Int()), fmt.Append(nil, random.Int())}[random.IntN(4)]
		changes.Parts = append(changes.Parts, ledger.Part{Book: book, ID: ledger.PartID(random.IntN(150) - 20), Data: data})
	}
	changes.Written = newRecords(s, book, collectors.Family(fmt.Sprint("family", random.IntN(2))), random.IntN(4))
	for i := range changes.Written {
		w := &changes.Written[i]
		w.At, w.Again = collectors.Position{Offset: math.MaxUint64 - random.Uint64N(3)}, random.IntN(3) == 0
		w.EventID = []string{w.EventID, "", "17", "ABCDEF00ABCDEF00ABCDEF00ABCDEF00", "not hex, yet of thirty-two bytes"}[random.IntN(5)]
		switch random.IntN(6) {
		case 0:
			w.ID = someID()
		case 1:
			w.Stamp, w.Key, w.KeyHash, w.Where, w.Reason = time.Time{}, "", 0, "id 7", "\xff\x00"
		}
	}
	for range random.IntN(8) {
		ending := []collectors.Ending{collectors.Resolved, collectors.Expired}[random.IntN(2)]
		changes.Ended = append(changes.Ended, ledger.Ended{ID: someID(), Ending: ending, Time: time.UnixMilli(5000 + random.Int64N(2))})
	}
	changes.Withdrawn = []ledger.RecordID{someID()}
	return changes
}

func (m model) check(t *testing.T, s *Store, books []ledger.Book, lastID int64) {
	t.Helper()
	equal(t, "books", s.Books(), books)
	parts := map[partKey]string{}
	for _, book := range books {
		for id, data := range partsOf(t, s, book.ID) {
			parts[partKey{book.ID, id}] = data
		}
		for id := range ledger.PartID(4) {
			data, err := s.Part(book.ID, id)
			if want, exists := m.parts[partKey{book.ID, id}]; exists != (err == nil) || want != string(data) {
				t.Fatalf("part %d is %q, %v; want %q", id, data, err, want)
			}
		}
	}
	if !maps.Equal(parts, m.parts) {
		t.Fatalf("the parts are %v, want %v", parts, m.parts)
	}
	var ids []ledger.RecordID
	for id := range lastID {
		ids = append(ids, ledger.RecordID(id+1))
	}
	records, err := s.Records(ids)
	must(t, err)
	equal(t, "the number of records", len(records), len(m.letters))
	for _, record := range records {
		if want := m.letters[record.ID].Record; record != want {
			equal(t, "a record", record, want)
		}
	}
}

func TestReadsSeeEveryQueuedChangeAndACrashOnlyTheCommitted(t *testing.T) {
	for _, onDisk := range []bool{true, false} {
		t.Run(fmt.Sprint("on disk ", onDisk), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random, folder, s := rand.New(rand.NewPCG(1, 2)), t.TempDir(), InMemory()
				if onDisk {
					s, _ = open(t, folder)
				}
				books := []ledger.Book{newBook(s), newBook(s)}
				<-s.Commit()
				now := model{map[partKey]string{}, map[ledger.RecordID]Letter{}}
				committed, lastID := now.clone(), int64(0)
				for range 150 {
					changes := randomChanges(random, s, books)
					s.Queue(changes)
					now.apply(changes)
					lastID = max(lastID, s.NextID())
					switch action := random.IntN(20); {
					case action < 8:
						s.Commit()
						committed = now.clone()
					case action == 8 && onDisk:
						synctest.Wait()
						folder = folderOf(t, files(t, folder))
						s, _ = open(t, folder)
						now = committed.clone()
					case action == 8:
						s, now = s.Reopen(), committed.clone()
					}
					now.check(t, s, books, lastID)
				}
				s.Close()
				if len(now.letters) < 20 || s.NextID() <= int64(slices.Max(slices.Collect(maps.Keys(now.letters)))) {
					t.Errorf("%d records are left, and the next id is %d", len(now.letters), s.NextID())
				}
			})
		})
	}
}
