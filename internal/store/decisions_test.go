package store

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

func settlementIn(store, why string) decision.Entry {
	return decision.Entry{ID: decision.NewID(), Time: time.Now(), By: "oncall", Why: why, Settlement: &decision.Settlement{
		Family: "booking", Ending: collectors.SettledFixed, Letters: []decision.Letters{{Store: store}},
	}}
}

// whys lists the reasons of entries, which must be intact.
func whys(tb testing.TB) func([]decision.Logged, error) []string {
	tb.Helper()
	return func(found []decision.Logged, err error) (all []string) {
		tb.Helper()
		must(tb, err)
		for _, logged := range found {
			entry, err := logged.Entry()
			must(tb, err)
			all = append(all, entry.Why)
		}
		return all
	}
}

func TestDecisionsAreChainedAcrossRestartsAndOutliveADamagedFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		s, _ := open(t, folder)
		first := s.Append(settlementIn("dlt", "first"))
		s.Append(settlementIn("other", "second"))
		order := s.OrderAfterLog()
		s.Close()
		db, err := openSQLite(filepath.Join(folder, ledgerName), forWriting)
		must(t, err)
		_, err = db.ExecContext(t.Context(), "UPDATE meta SET checksum = checksum + 1")
		must(t, err)
		must(t, db.Close())

		for _, why := range []string{"third", "fourth"} {
			s, _ = open(t, folder)
			equal(t, "a new entry is ordered after the salvaged ones", s.OrderAfterLog() >= order, true)
			last := s.Append(settlementIn("dlt", why))
			equal(t, "last settlement", s.LastSettlement("dlt"), last)
			equal(t, "before it is saved", whys(t)(s.Settlements("dlt", first))[0], "third")
			s.Close()
		}
		history, err := OpenHistory(folder)
		must(t, err)
		all, err := history.Decisions(0, 10)
		equal(t, "entries", whys(t)(all, err), []string{"first", "second", "third", "fourth"})
		for i := range all[1:] {
			equal(t, "hash of the entry before", all[i+1].Previous, all[i].Hash)
		}
	})
}

func TestARecordShowsItsDecisionUntilThatIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		s, _ := open(t, folder)
		book := newBook(s)
		written := newRecords(s, book.ID, "booking", 2)
		number := s.Append(settlementIn("dlt", "patched"))
		ended := func(i int, ending collectors.Ending) ledger.Ended {
			return ledger.Ended{ID: written[i].ID, Ending: ending, Time: time.Now(), Decision: number}
		}
		save(s, ledger.Changes{
			Books: []ledger.Book{book}, Written: written,
			Ended: []ledger.Ended{ended(0, collectors.SettledFixed), ended(1, collectors.SettledFixed), ended(1, "")},
		})
		history, err := OpenHistory(folder)
		must(t, err)
		letters, err := history.Letters([]ledger.RecordID{written[0].ID, written[1].ID})
		must(t, err)
		equal(t, "the settled one", []string{string(letters[0].Ending), letters[0].Decision.By, letters[0].Decision.Why}, []string{"fixed", "oncall", "patched"})
		equal(t, "the other is pending", letters[1].Ending == "" && letters[1].Ended.IsZero() && letters[1].Decision == nil, true)
	})
}
