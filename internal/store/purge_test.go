package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

const ample = 1 << 30

var businessKey = regexp.MustCompile(`BK-\d{9}`)

// wantKeysOnDisk searches the bytes of every file in the folder.
func wantKeysOnDisk(t *testing.T, folder string, kept []ledger.Written) {
	t.Helper()
	found := map[string]bool{}
	for _, content := range files(t, folder) {
		for _, key := range businessKey.FindAll(content, -1) {
			found[string(key)] = true
		}
	}
	for _, w := range kept {
		if !found[w.Key] {
			t.Fatalf("%s is not on the disk", w.Key)
		}
		delete(found, w.Key)
	}
	if len(found) > 0 {
		t.Fatalf("%d keys are still on the disk", len(found))
	}
}

func gapsOf(t *testing.T, folder string) map[string]time.Time {
	t.Helper()
	history, err := OpenHistory(folder)
	must(t, err)
	gaps, err := history.Gaps()
	must(t, err)
	until := map[string]time.Time{}
	for _, gap := range gaps {
		until[string(gap.Family)+" "+string(gap.Reason)] = gap.Until
	}
	return until
}

func TestEachFamilysEndedRecordsGoAfterItsRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder, began := t.TempDir(), time.Now()
		s, _ := open(t, folder)
		s.SetRetention(Retention{Default: 30 * time.Minute, Families: map[collectors.Family]time.Duration{"brief": 10 * time.Minute}, MaxSize: ample})
		book := newBook(s).ID
		pass(time.Minute)
		brief, usual, pending := newRecords(s, book, "brief", recordsPerPurge+1), newRecords(s, book, "usual", 5), newRecords(s, book, "usual", 5)
		save(s, ledger.Changes{Written: slices.Concat(brief, usual, pending), Ended: endings(slices.Concat(brief, usual), collectors.Resolved)})

		pass(10 * time.Minute)
		wantKeysOnDisk(t, folder, slices.Concat(brief, usual, pending))
		pass(time.Minute)
		wantKeysOnDisk(t, folder, slices.Concat(usual, pending))
		for name, content := range files(t, folder) {
			equal(t, name+" holds the text of a purged cause", bytes.Contains(content, []byte("no seat for brief")), false)
		}
		equal(t, "gaps", gapsOf(t, folder), map[string]time.Time{" not_started": began, "brief purged": brief[0].Failed, "brief purged_endings": brief[0].Failed})
		pass(20 * time.Minute)
		wantKeysOnDisk(t, folder, pending)
		records, err := s.Records([]ledger.RecordID{pending[0].ID})
		must(t, err)
		equal(t, "a pending record", records, []ledger.Record{pending[0].Record})
	})
}

// Records that end out of order make SQLite move their neighbors between pages, which is when it leaves copies behind.
func TestNoCopyOfAPurgedKeyStaysBetweenRecordsThatAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder, random := t.TempDir(), rand.New(rand.NewPCG(5, 6))
		s, _ := open(t, folder)
		retention := Retention{Default: time.Second, MaxSize: ample}
		s.SetRetention(retention)
		left := newRecords(s, newBook(s).ID, "bookings", 4000)
		for i := range left {
			left[i].Where = string(make([]byte, random.IntN(200)))
		}
		save(s, ledger.Changes{Written: left})
		left = slices.Clone(left)
		random.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
		for range 6 {
			save(s, ledger.Changes{Ended: endings(left[:len(left)/3], collectors.Deleted)})
			left = left[len(left)/3:]
			pass(15 * time.Second)
			wantKeysOnDisk(t, folder, left)
		}

		retention.HashKeys = true
		s.SetRetention(retention)
		pass(15 * time.Second)
		wantKeysOnDisk(t, folder, nil)
		want := left[0].Record
		want.Key = ""
		records, err := s.Records([]ledger.RecordID{want.ID})
		must(t, err)
		equal(t, "a record", records, []ledger.Record{want})

		save(s, ledger.Changes{Written: left[:1]}) // from a reading that began before the change
		pass(time.Second)
		wantKeysOnDisk(t, folder, nil)

		var verdict string
		must(t, s.reader.Load().pool.QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict))
		equal(t, "SQLite's check of the file", verdict, "ok")
	})
}

func fileBytes(tb testing.TB, folder string) (total int64) {
	tb.Helper()
	for _, name := range []string{ledgerName, ledgerName + walSuffix} {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestTheFileKeepsToItsMaximumSizeUnderChurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxSize = 400 << 10
		folder := t.TempDir()
		s, _ := open(t, folder)
		s.SetRetention(Retention{Default: time.Hour, MaxSize: maxSize})
		book := newBook(s).ID
		pending := newRecords(s, book, "a", 10)
		save(s, ledger.Changes{Written: pending})
		var rounds [][]ledger.Written
		for round := range 30 {
			written := newRecords(s, book, []collectors.Family{"a", "b"}[round%2], 200)
			save(s, ledger.Changes{Written: written, Ended: endings(written, collectors.Resolved)})
			pass(time.Second)
			rounds = append(rounds, written)
			equal(t, "the condition", s.Condition(), ledger.Condition{})
		}
		if size := fileBytes(t, folder); size > maxSize {
			t.Errorf("the files have %d bytes", size)
		}
		var kept []int
		for _, written := range rounds {
			kept = append(kept, existing(t, s, written))
		}
		if !slices.IsSorted(kept) || kept[0] != 0 || kept[24] != 200 || existing(t, s, pending) != 10 {
			t.Errorf("these many of each round are kept: %v", kept)
		}

		s.SetRetention(Retention{Default: time.Hour, MaxSize: maxSize / 2})
		synctest.Wait()
		if size := fileBytes(t, folder); size > maxSize/2 {
			t.Errorf("under half the maximum, the files have %d bytes", size)
		}
	})
}

func TestPendingRecordsThatFillTheFileStayAndLeaveNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxSize = 200 << 10
		folder := t.TempDir()
		s, _ := open(t, folder)
		s.SetRetention(Retention{Default: time.Hour, MaxSize: maxSize})
		book := newBook(s).ID
		written := newRecords(s, book, "bookings", 2000)
		save(s, ledger.Changes{Written: written})
		pass(time.Minute)
		if c := s.Condition(); c.Busy || c.NoRecords == "" || c.NoParts != "" || existing(t, s, written) != len(written) {
			t.Fatalf("the condition is %+v, with %d records", c, existing(t, s, written))
		}
		save(s, ledger.Changes{Parts: []ledger.Part{{Book: book, Data: make([]byte, maxSize+1)}}})
		equal(t, "no room for parts", s.Condition().NoParts != "", true)
		full := time.Now()

		save(s, ledger.Changes{Parts: []ledger.Part{{Book: book}}, Ended: endings(written, collectors.Resolved)})
		pass(time.Minute)
		equal(t, "the condition", s.Condition(), ledger.Condition{})
		equal(t, "the end of the gap", gapsOf(t, folder)[" no_room"], full)
	})
}

func TestAnUnwatchedBookAndOldCopiesGoAfterTheRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := folderOf(t, map[string][]byte{stateName: fileOfFormat(t, 1, sections{}), ledgerName: []byte("damaged"), "notes.txt": nil})
		s, _ := open(t, folder)
		must(t, os.Chtimes(filepath.Join(folder, rollbackName), time.Now(), time.Now())) // onto the test's clock
		s.SetRetention(Retention{Default: 20 * time.Minute, MaxSize: ample})
		watched, unwatched := newBook(s), newBook(s)
		unwatched.Unwatched = time.Now()
		kept, dropped := newRecords(s, watched.ID, "a", 3), newRecords(s, unwatched.ID, "b", 3)
		kept = append(kept, newRecords(s, watched.ID, "a", 3)...)
		save(s, ledger.Changes{Books: []ledger.Book{unwatched}, Parts: []ledger.Part{{Book: unwatched.ID, Data: []byte{1}}}, Written: slices.Concat(kept, dropped)})

		pass(20 * time.Minute)
		equal(t, "books and files", []int{len(s.Books()), len(files(t, folder))}, []int{2, 7})
		pass(time.Minute)
		equal(t, "parts and files", []int{len(partsOf(t, s, unwatched.ID)), len(files(t, folder))}, []int{0, 5})
		wantKeysOnDisk(t, folder, kept)
		equal(t, "the end of the gap", gapsOf(t, folder)["b purged"], dropped[0].Failed)
		s.Close()
		s, _ = open(t, folder)
		equal(t, "books", s.Books(), []ledger.Book{watched})
	})
}
