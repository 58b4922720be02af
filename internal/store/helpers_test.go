package store

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/ledger"
)

// The tests run on synctest's clock, which stands still while the disk works: a busy disk never passes for one that hangs.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// logText is a log that the writer adds to while a test reads it.
type logText struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logText) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func open(tb testing.TB, folder string) (*Store, *logText) {
	tb.Helper()
	logged := new(logText)
	s, err := Open(folder, slog.New(slog.NewTextHandler(logged, nil)))
	must(tb, err)
	tb.Cleanup(s.Close)
	return s, logged
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if reflect.DeepEqual(got, want) {
		return // cmp would take a long time over bytes, which it compares one by one.
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// files returns the content of each file in a folder.
func files(tb testing.TB, folder string) map[string][]byte {
	tb.Helper()
	listed, err := os.ReadDir(folder)
	must(tb, err)
	contents := map[string][]byte{}
	for _, file := range listed {
		contents[file.Name()], err = os.ReadFile(filepath.Join(folder, file.Name()))
		must(tb, err)
	}
	return contents
}

func folderOf(tb testing.TB, contents map[string][]byte) string {
	tb.Helper()
	folder := tb.TempDir()
	for name, content := range contents {
		must(tb, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	return folder
}

func wantStored(t *testing.T, folder string, want sections) {
	t.Helper()
	s, _ := open(t, folder)
	defer s.Close()
	equal(t, "stored sections", s.current.sections, want)
}

func newBook(s *Store) ledger.Book {
	book := ledger.Book{ID: ledger.BookID(s.NextID()), Source: "main", Kind: "kafka", Store: "booking.dlt", Wording: "offset {offset}", Head: []byte{1}}
	s.Queue(ledger.Changes{Books: []ledger.Book{book}})
	return book
}

// newRecords makes pending records as wide as real ones, with keys that no other record has.
func newRecords(s *Store, book ledger.BookID, family collectors.Family, count int) []ledger.Written {
	written, now := make([]ledger.Written, count), time.UnixMilli(time.Now().UnixMilli())
	for i := range written {
		id := s.NextID()
		key := fmt.Sprintf("BK-%09d", id)
		hash := ledger.HashKey([]byte(key))
		written[i].Record = ledger.Record{
			ID: ledger.RecordID(id), Book: book, At: collectors.Position{Partition: int32(id % 3), Offset: uint64(id)},
			Stamp: now, Failed: now, Key: key, KeyHash: hash,
			EventID: fmt.Sprintf("%08x-0000-4000-8000-%012x", uint32(hash), id), TraceID: fmt.Sprintf("%016x%016x", uint64(hash), id),
			Traits: ledger.Traits{
				Family: family, DLQ: "dlt", Type: "Booked", Reason: "Timeout",
				Cause: cause.Cause{ID: cause.ID(fmt.Sprint("c", id%7)), Text: "no seat for " + string(family)},
			},
		}
	}
	return written
}

func endings(written []ledger.Written, how collectors.Ending) []ledger.Ended {
	ended := make([]ledger.Ended, len(written))
	for i, w := range written {
		ended[i] = ledger.Ended{ID: w.ID, Ending: how, Time: time.UnixMilli(time.Now().UnixMilli())}
	}
	return ended
}

// save commits changes of the present generation, and waits for the attempt to write them.
func save(s *Store, changes ledger.Changes) {
	changes.Generation = s.Condition().Generation
	s.Queue(changes)
	<-s.Commit()
}

// existing counts those of the records that the store has.
func existing(tb testing.TB, s *Store, written []ledger.Written) int {
	tb.Helper()
	ids := make([]ledger.RecordID, len(written))
	for i, w := range written {
		ids[i] = w.ID
	}
	found, err := s.Records(ids)
	must(tb, err)
	return len(found)
}

func partsOf(tb testing.TB, s *Store, book ledger.BookID) map[ledger.PartID]string {
	tb.Helper()
	parts := map[ledger.PartID]string{}
	must(tb, s.Parts(book, func(id ledger.PartID, data []byte) { parts[id] = string(data) }))
	return parts
}
