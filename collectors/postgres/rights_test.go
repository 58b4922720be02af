package postgres

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

// documentedRights returns the statements that the manual grants.
func documentedRights(t *testing.T) []string {
	t.Helper()
	page, err := os.ReadFile("../../docs/reference/rights.md")
	servers.Check(t, err)
	block := regexp.MustCompile("(?s)## PostgreSQL\n.*?```sql\n(.*?)\n```").FindSubmatch(page)
	if block == nil {
		t.Fatal("the manual has no SQL under PostgreSQL")
	}
	return strings.Split(string(block[1]), "\n")
}

func TestLeastRights(t *testing.T) {
	const signal = "SELECT count(*) FROM bookings"
	for name, server := range map[string]func(testing.TB) *pgtest.Server{"system": pgtest.Shared, "18": pgtest.Shared18} {
		t.Run(name, func(t *testing.T) {
			db := eventsDatabase(t, server(t))
			role := "reader_" + db.Name
			db.Exec(t, addLetter+`; CREATE TABLE bookings (); REVOKE ALL ON DATABASE `+db.Name+` FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC`)
			rights := documentedRights(t)
			equal(t, "statements", len(rights), 4)
			grant := func(i int) { db.Exec(t, strings.NewReplacer("dlqwatch", role, "orders", db.Name).Replace(rights[i])) }
			watched := bookings()
			watched.Store = "public.dlq_events"
			w := watch(t, dsn(pgtest.DSN(server(t).Addr, url.User(role), db.Name)), withQueries(planOf(watched), signal))

			grant(0)
			w.wantFailure("grant the role CONNECT")
			grant(1)
			w.poll().wantBlind(collectors.Unreadable, "permission denied for schema public")
			grant(2)
			w.poll().wantBlind(collectors.Unreadable, "permission denied for table dlq_events")
			grant(3)
			w.poll().want(booking, counts{1, 1, 0})
			db.Exec(t, `DELETE FROM dlq_events`)
			w.await("it has left", func() bool { return w.dlq(booking).Pending == 0 })
			values, _, err := w.signals()
			servers.Check(t, err)
			equal(t, "signals", values, map[string]float64{signal: 0})
		})
	}
}

// watchAs watches as a new role that has some rights. ROLE stands for it.
func watchAs(t *testing.T, db *pgtest.Database, grants string) *watcher {
	t.Helper()
	role := "reader_" + db.Name
	db.Exec(t, "CREATE ROLE "+role+" LOGIN;"+strings.ReplaceAll(grants, "ROLE", role))
	return watch(t, dsn(pgtest.DSN(pgtest.Shared(t).Addr, url.User(role), db.Name)), planOf(entry(booking, Table{Payload: "NULL"})))
}

func TestRoleThatMayNotReadPayloads(t *testing.T) {
	db := eventsDatabase(t, pgtest.Shared(t))
	w := watchAs(t, db, `GRANT SELECT (id, event_type, error_reason, status, retry_count, retry_after, created_at) ON dlq_events TO ROLE`).poll()
	db.Exec(t, addLetter)
	w.poll().want(booking, counts{1, 1, 0})
}

func TestRowLevelSecurityIsNotAnEmptyTable(t *testing.T) {
	db := eventsDatabase(t, pgtest.Shared(t))
	db.Exec(t, addLetter+`; ALTER TABLE dlq_events ENABLE ROW LEVEL SECURITY`)
	w := watchAs(t, db, `GRANT SELECT ON dlq_events TO ROLE`)
	w.poll().wantBlind(collectors.Unreadable, "row-level security")
	db.Exec(t, `CREATE POLICY tenant ON dlq_events USING (event_type = current_user)`)
	w.poll().wantBlind(collectors.Unreadable, "row-level security")
	db.Exec(t, `CREATE POLICY dlqwatch ON dlq_events FOR SELECT TO reader_`+db.Name+` USING (true)`)
	w.poll().want(booking, counts{1, 1, 0})
	db.Exec(t, `CREATE POLICY narrow ON dlq_events AS RESTRICTIVE USING (id < 0)`)
	w.poll().wantBlind(collectors.Unreadable, "row-level security")
}

// A transaction that writes anything, a row lock included, is given an id.
func TestFullRunChangesNothing(t *testing.T) {
	server := pgtest.New(t, pgtest.Options{Settings: map[string]string{"autovacuum": "off"}})
	db := eventsDatabase(t, server)
	db.Exec(t, addRetrying)
	const state = `SELECT pg_snapshot_xmax(pg_current_snapshot()) || ' ' || (SELECT last_value FROM dlq_events_id_seq) ||
		(SELECT string_agg(e.xmax || e::text, '' ORDER BY id) FROM dlq_events e)`
	before := scalar[string](t, db, state)

	for _, limit := range []int{100, 1} {
		plan := withQueries(planOf(bookings()), "SELECT count(*) FROM dlq_events", addLetter+" RETURNING id", "SELECT nextval('dlq_events_id_seq')")
		plan.Limits.PendingLetters = limit
		w := watch(t, dsn(db.DSN), plan).poll().restart().poll().want(booking, counts{5, 5, 0})
		w.source.letters.probe(t.Context())
		_, problems, err := w.signals()
		servers.Check(t, err)
		equal(t, "queries that were refused", len(problems), 2)
	}
	equal(t, "the server", scalar[string](t, db, state), before)
	equal(t, "locks held", scalar[int](t, db, `SELECT count(*) FROM pg_locks WHERE pid <> pg_backend_pid()`), 0)
}
