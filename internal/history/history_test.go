package history_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/collectors"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
)

// fill records letters whose times are out of order and often equal, and whose ids lie in many blocks.
// Every third has ended. It returns them oldest first.
func fill(t *testing.T, folder string, count int) (*store.Store, []ledger.Written) {
	t.Helper()
	s, err := store.Open(folder, slog.New(slog.DiscardHandler))
	servers.Check(t, err)
	t.Cleanup(s.Close)
	random := rand.New(rand.NewPCG(1, 2))
	changes := ledger.Changes{Books: []ledger.Book{{ID: 1, Source: "main", Store: "dlt", Wording: "offset {offset}"}}}
	for i := range count {
		key := fmt.Sprint("BK-", random.IntN(20))
		record := ledger.Record{
			ID: ledger.RecordID(2 + i*5000), Book: 1, At: collectors.Position{Offset: uint64(i)}, Key: key, KeyHash: ledger.HashKey([]byte(key)),
			Failed: time.Now().Add(-time.Duration(random.IntN(100)) * time.Minute),
			Traits: ledger.Traits{Family: []collectors.Family{"a", "b"}[i%2]},
		}
		changes.Written = append(changes.Written, ledger.Written{Record: record})
		if i%3 == 0 {
			changes.Ended = append(changes.Ended, ledger.Ended{ID: record.ID, Ending: collectors.Resolved, Time: time.Now()})
		}
	}
	s.Queue(changes)
	<-s.Commit()
	return s, slices.SortedStableFunc(slices.Values(changes.Written), func(a, b ledger.Written) int { return a.Failed.Compare(b.Failed) })
}

func TestEveryQueryListsItsLettersOnceAndOldestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		_, all := fill(t, folder, 450)
		recorded, err := store.OpenHistory(folder)
		servers.Check(t, err)
		since, until := time.Now().Add(-time.Hour), time.Now().Add(-50*time.Minute)
		for name, c := range map[string]struct {
			query  history.Query
			wanted func(ledger.Written) bool
		}{
			"all": {history.Query{}, func(ledger.Written) bool { return true }},
			"keys": {
				history.Query{Filter: inspect.Filter{Keys: []string{"BK-1", fmt.Sprintf("sha256:%016x", uint64(ledger.HashKey([]byte("BK-2"))))}}},
				func(w ledger.Written) bool { return w.Key == "BK-1" || w.Key == "BK-2" },
			},
			"family and state": {
				history.Query{Families: []collectors.Family{"a"}, Filter: inspect.Filter{States: []collectors.State{collectors.Handled}}},
				func(w ledger.Written) bool { return w.At.Offset%6 == 0 },
			},
			"times": {
				history.Query{Filter: inspect.Filter{Since: since, Until: until}},
				func(w ledger.Written) bool { return !w.Failed.Before(since) && w.Failed.Before(until) },
			},
		} {
			var want, got []string
			for _, w := range all {
				if c.wanted(w) {
					want = append(want, fmt.Sprint("offset ", w.At.Offset))
				}
			}
			// Taking more than was expected makes the list take several passes.
			servers.Check(t, history.List(t.Context(), recorded, c.query, len(want)/3+1, func(l *history.Letter) bool {
				got = append(got, l.Position)
				return true
			}))
			if diff := cmp.Diff(want, got); diff != "" || len(want) < 10 {
				t.Errorf("%s, of %d (-want +got):\n%s", name, len(want), diff)
			}
			if letters, err := history.Group(t.Context(), recorded, c.query, &inspect.Grouping{By: inspect.ByDay}); letters != len(want) {
				t.Errorf("%s: %d letters were grouped, want %d: %v", name, letters, len(want), err)
			}
		}
	})
}

// replicaOf records the same letters, all of one millisecond, in an order of its own. The first and the last share their place.
func replicaOf(t *testing.T, seed uint64) *store.History {
	t.Helper()
	folder := t.TempDir()
	s, err := store.Open(folder, slog.New(slog.DiscardHandler))
	servers.Check(t, err)
	t.Cleanup(s.Close)
	books := []ledger.BookID{ledger.BookID(1 + seed%2), ledger.BookID(2 - seed%2)}
	changes := ledger.Changes{Books: []ledger.Book{{ID: books[0], Source: "main", Store: "dlt"}, {ID: books[1], Source: "main", Store: "other"}}}
	for id, n := range rand.New(rand.NewPCG(seed, 0)).Perm(41) {
		changes.Written = append(changes.Written, ledger.Written{Record: ledger.Record{
			ID: ledger.RecordID(3 + id), Book: books[n%2], At: collectors.Position{Partition: int32(n / 2 % 2), Offset: uint64(n / 8 % 5)},
			Key: fmt.Sprint(n), Failed: time.Now(), Traits: ledger.Traits{Family: []collectors.Family{"a", "b"}[n/4%2]},
		}})
	}
	s.Queue(changes)
	<-s.Commit()
	recorded, err := store.OpenHistory(folder)
	servers.Check(t, err)
	return recorded
}

func TestAnyReplicaCanGiveTheNextPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replicas := []*store.History{replicaOf(t, 1), replicaOf(t, 2)}
		for _, size := range []int{1, 7} {
			var query history.Query
			listed := map[string]int{}
			for turn := 0; turn == 0 || query.After != nil; turn++ {
				page, err := history.ReadPage(t.Context(), replicas[turn%2], query, size)
				servers.Check(t, err)
				for _, l := range page.Letters {
					if listed[l.Key]++; listed[l.Key] > 1 {
						t.Fatalf("pages of %d list %s twice", size, l.Key)
					}
				}
				query, err = history.ParseQuery(history.Query{After: page.Next}.Values(), time.Now())
				servers.Check(t, err)
			}
			if len(listed) != 41 {
				t.Errorf("pages of %d list %d letters, want 41", size, len(listed))
			}
		}
	})
}

func TestAStalledListKeepsNoReadOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		s, _ := fill(t, folder, 10)
		recorded, err := store.OpenHistory(folder)
		servers.Check(t, err)
		logBytes := int64(-1)
		servers.Check(t, history.List(t.Context(), recorded, history.Query{}, 0, func(*history.Letter) bool {
			// A purge ends by emptying the write-ahead log, which an open read would prevent.
			s.SetRetention(store.Retention{Default: time.Second, MaxSize: 1 << 30})
			time.Sleep(5 * time.Second)
			synctest.Wait()
			info, err := os.Stat(filepath.Join(folder, "ledger.db-wal"))
			servers.Check(t, err)
			logBytes = info.Size()
			return false
		}))
		if logBytes != 0 {
			t.Errorf("the log has %d bytes", logBytes)
		}
	})
}
