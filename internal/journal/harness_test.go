package journal_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/pgclient"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

func settings(dsn string) config.Journal {
	return config.Journal{Postgres: config.JournalDatabase{Config: pgclient.Config{DSN: decode.NewSecret(dsn)}}}
}

// open returns a journal that is closed with the test.
func open(t *testing.T, dsn, estate string) journal.Journal {
	t.Helper()
	j := journal.Open(settings(dsn), estate)
	t.Cleanup(j.Close)
	return j
}

// settlement has a reason that SQL, JSON and PostgreSQL's text each have trouble with.
func settlement(id string) decision.Entry {
	return decision.Entry{
		ID: decision.ID(id), Time: time.Date(2027, 1, 31, 4, 0, 0, 0, time.UTC), By: "oncall", Why: "'); -- @ \\ \x00 \"né\" 💳",
		Settlement: &decision.Settlement{Family: "booking", Ending: collectors.SettledFixed, Letters: []decision.Letters{{Store: "dlt", Runs: decision.Runs{0, 2, 0, 0, 0}}}},
	}
}

func encoded(ids ...string) (entries []decision.Logged) {
	for _, id := range ids {
		entries = append(entries, decision.Encode(settlement(id)))
	}
	return entries
}

// chainOf returns the ids in a journal, and fails unless each entry is intact and follows the one before.
func chainOf(t *testing.T, j journal.Journal) (ids []string) {
	t.Helper()
	entries, err := j.After(t.Context(), 0, 100_000)
	servers.Check(t, err)
	var previous decision.Hash
	for _, e := range entries {
		if !e.Intact() || e.Previous != previous {
			t.Fatalf("entry %d breaks the chain", e.Number)
		}
		previous, ids = e.Hash, append(ids, string(e.ID))
	}
	return ids
}

func wantIDs(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the entries are %q, want %q", got, want)
	}
}

func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), says) {
		t.Errorf("got %v, want an error with %q", err, says)
	}
}

// replica is a store with a follower. It implements journal.Copy, and keeps what the follower logs.
type replica struct {
	*store.Store
	*journal.Follower

	mu    sync.Mutex
	log   strings.Builder
	round journal.Round
}

func newReplica(ids ...string) *replica {
	r := &replica{Store: store.InMemory()}
	for _, id := range ids {
		r.Append(settlement(id))
	}
	return r
}

// follow lasts for the test.
func (r *replica) follow(t *testing.T, j journal.Journal, readOnly bool) *replica {
	t.Helper()
	r.Follower = journal.NewFollower(j, r, readOnly, slog.New(slog.NewTextHandler(r, nil)))
	var running sync.WaitGroup
	running.Go(func() {
		r.Run(t.Context(), func(round journal.Round) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.round = round
		})
	})
	t.Cleanup(running.Wait)
	return r
}

func (r *replica) Generation() uint64 { return 0 }

func (r *replica) Record(_ context.Context, entries ...decision.Entry) error {
	for _, entry := range entries {
		if known, _ := r.Decision(entry.ID); known == nil {
			r.Append(entry)
		}
	}
	return nil
}

func (r *replica) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *replica) state() (log string, round journal.Round) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String(), r.round
}

// ids is sorted.
func (r *replica) ids() (ids []string) {
	sizes, _ := r.DecisionSizes(0, 100_000) // Memory does not fail.
	for _, size := range sizes {
		ids = append(ids, string(size.ID))
	}
	slices.Sort(ids)
	return ids
}
