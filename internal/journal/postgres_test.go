package journal_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"dlqwatch/internal/journal"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

func TestReplicasThatStartTogetherThroughPgBouncerMakeOneChain(t *testing.T) {
	t.Parallel()
	server := pgtest.Shared(t)
	db := server.NewDatabase(t)
	bouncer := server.NewBouncer(t, pgtest.BouncerOptions{Settings: []string{"default_pool_size = 3"}})
	const replicas = 6
	var running sync.WaitGroup
	for i := range replicas {
		j := open(t, db.Via(bouncer.Addr), "prod")
		keys := []string{"a", "b"}
		running.Go(func() {
			err := j.Append(t.Context(), encoded("shared", fmt.Sprint("own", i), "shared"))
			err = errors.Join(err, j.Update(t.Context(), keys, func(now time.Time, values map[string][]byte) {
				if time.Since(now).Abs() > time.Minute {
					t.Errorf("the time is %v", now)
				}
				count, _ := strconv.Atoi(string(values["b"]))
				values["b"] = []byte(strconv.Itoa(count + 1))
			}))
			if err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()

	j := open(t, db.Via(bouncer.Addr), "prod")
	wantIDs(t, slices.Sorted(slices.Values(chainOf(t, j))), "own0", "own1", "own2", "own3", "own4", "own5", "shared")
	stored, err := j.After(t.Context(), 0, 1)
	servers.Check(t, err)
	if entry, err := stored[0].Entry(); err != nil || entry.Why != settlement("").Why {
		t.Errorf("the reason comes back as %q, %v", entry.Why, err)
	}
	wantClaims(t, j, fmt.Sprintf("map[b:%d]", replicas))

	other := open(t, db.DSN, "staging")
	servers.Check(t, other.Append(t.Context(), encoded("shared")))
	wantIDs(t, chainOf(t, other), "shared")
	wantClaims(t, other, "map[]")

	db.Exec(t, `UPDATE dlqwatch.journal_claims SET changed = changed - interval '8 days'`)
	servers.Check(t, j.Update(t.Context(), []string{"c"}, func(time.Time, map[string][]byte) {}))
	wantClaims(t, j, "map[]")
}

func wantClaims(t *testing.T, j journal.Journal, want string) {
	t.Helper()
	servers.Check(t, j.Update(t.Context(), []string{"a", "b"}, func(_ time.Time, values map[string][]byte) {
		if got := fmt.Sprintf("%s", values); got != want {
			t.Errorf("the claims are %s, want %s", got, want)
		}
	}))
}

func TestWhatKeepsAJournalFromBeingUsed(t *testing.T) {
	t.Parallel()
	server := pgtest.Shared(t)
	db := server.NewDatabase(t)
	db.Exec(t, `CREATE ROLE keeper LOGIN`)
	dsn := pgtest.DSN(server.Addr, url.UserPassword("keeper", "s3cret"), db.Name)
	j, reader := open(t, dsn, "prod"), journal.OpenReadOnly(settings(dsn), "prod")
	defer reader.Close()
	refused := func(j journal.Journal, says string) {
		t.Helper()
		err := j.Append(t.Context(), encoded("refused"))
		if wantError(t, err, says); errors.Is(err, journal.ErrNoAnswer) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%v shows the password, or leaves the outcome open", err)
		}
	}

	refused(j, "own the schema dlqwatch")
	db.Exec(t, `CREATE SCHEMA dlqwatch AUTHORIZATION keeper`)
	_, _, err := reader.Head(t.Context())
	wantError(t, err, "do not exist")
	servers.Check(t, j.Append(t.Context(), encoded("first")))

	refused(open(t, dsn+"&default_transaction_read_only=on", "prod"), "read-only")
	refused(open(t, strings.Replace(dsn, db.Name, "s3cret", 1), "prod"), "does not exist")
	db.Exec(t, `INSERT INTO dlqwatch.journal_version VALUES (99)`)
	refused(j, "version 99")
	db.Exec(t, `DELETE FROM dlqwatch.journal_version WHERE version = 99`)
	wantIDs(t, chainOf(t, reader), "first")
}

func TestRemovingTheLastEntryStillShowsAfterTheNext(t *testing.T) {
	t.Parallel()
	db := pgtest.Shared(t).NewDatabase(t)
	j := open(t, db.DSN, "prod")
	servers.Check(t, j.Append(t.Context(), encoded("first", "removed")))
	_, removed, err := j.Head(t.Context())
	servers.Check(t, err)
	db.Exec(t, `DELETE FROM dlqwatch.journal_entries WHERE id = 'removed'`)
	if last, newest, err := j.Head(t.Context()); last != 1 || newest != removed || err != nil {
		t.Errorf("the head is %d, %s, %v, want 1 and the hash of the removed entry", last, newest, err)
	}
	servers.Check(t, j.Append(t.Context(), encoded("next")))
	if next, err := j.After(t.Context(), 1, 1); err != nil || next[0].Previous != removed {
		t.Errorf("the next entry does not follow the removed one: %v", err)
	}
}

func TestALostConnectionAndATimeout(t *testing.T) {
	t.Parallel()
	server := pgtest.Shared(t)
	db, network := server.NewDatabase(t), servers.NewProxy(t, server.Addr)
	j := open(t, db.Via(network.Addr), "prod")
	servers.Check(t, j.Append(t.Context(), encoded("first")))
	network.Cut()
	network.Restore()
	servers.Check(t, j.Append(t.Context(), encoded("after an idle connection was lost")))

	network.Cut()
	if err := j.Append(t.Context(), encoded("refused")); err == nil || errors.Is(err, journal.ErrNoAnswer) {
		t.Errorf("without a connection: %v, want a plain refusal", err)
	}
	network.Restore()
	chainOf(t, j)
	network.Freeze()
	short, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := j.Append(short, encoded("repeated")); !errors.Is(err, journal.ErrNoAnswer) {
		t.Errorf("after a timeout: %v, want an unknown outcome", err)
	}
	network.Restore()
	servers.Check(t, j.Append(t.Context(), encoded("repeated")))
	wantIDs(t, chainOf(t, j), "first", "after an idle connection was lost", "repeated")
}

func TestAJournalThatLosesEntriesIsFilledAgain(t *testing.T) {
	t.Parallel()
	for name, loss := range map[string]string{
		"dropped": `DROP SCHEMA dlqwatch CASCADE`,
		"emptied": `TRUNCATE dlqwatch.journal_entries, dlqwatch.journal_heads, dlqwatch.journal_version`,
		"restored": `DELETE FROM dlqwatch.journal_entries WHERE number > 1;
			UPDATE dlqwatch.journal_heads SET (number, hash) = (SELECT number, hash FROM dlqwatch.journal_entries)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := pgtest.Shared(t).NewDatabase(t)
			r, j := newReplica("a").follow(t, journal.Open(settings(db.DSN), "prod"), false), open(t, db.DSN, "prod")
			servers.Until(t, "the earlier decision is appended", func() bool { return len(chainOf(t, j)) == 1 })
			servers.Check(t, r.Decide(t.Context(), settlement("b")))
			db.Exec(t, loss)
			servers.Until(t, "it is filled again", func() bool { return len(chainOf(t, j)) == 2 })
			wantIDs(t, chainOf(t, j), "a", "b")
			if log, _ := r.state(); !strings.Contains(log, "has lost entries") {
				t.Errorf("the log does not tell of the loss: %s", log)
			}
		})
	}
}

func TestAChangedEntryIsNotCopied(t *testing.T) {
	t.Parallel()
	db := pgtest.Shared(t).NewDatabase(t)
	servers.Check(t, open(t, db.DSN, "prod").Append(t.Context(), encoded("a", "changed", "c")))
	db.Exec(t, `UPDATE dlqwatch.journal_entries SET body = replace(body, 'oncall', 'nobody') WHERE id = 'changed'`)
	r := newReplica().follow(t, journal.Open(settings(db.DSN), "prod"), false)
	servers.Check(t, r.CatchUp(t.Context()))
	wantIDs(t, r.ids(), "a", "c")
	if log, _ := r.state(); strings.Count(log, "has been changed") != 1 {
		t.Errorf("the log does not tell of it once: %s", log)
	}
}
