package postgres

import (
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/testing/ledgertest"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

func TestAFamilyCountsARowOnceWhateverItsEntries(t *testing.T) {
	for name, second := range map[string]Table{
		"another where":     {Where: "id > 1"},
		"other expressions": {Where: "id > 1", Pending: "status <> 'SUCCEEDED'", Reason: "'Own: text'"},
		"another identity":  {Where: "id > 1", ID: "id::text"},
	} {
		t.Run(name, func(t *testing.T) {
			entries := []collectors.DLQWatch{entry(booking, Table{Where: "id < 3"}), entry(booking, second)}
			entries[1].Alias = "second"
			db, w := watchEvents(t, entries...)
			db.Exec(t, addLetter+";"+addLetter+";"+addLetter)
			var pending int64
			for _, d := range w.poll().reading.DLQs {
				equal(t, "family", d.Family, booking)
				pending += d.Pending
			}
			equal(t, "pending and arrived", []int64{pending, int64(w.events[booking].Arrived)}, []int64{3, 3})
		})
	}
}

func TestRenamesMakeNoArrival(t *testing.T) {
	db, w := watchEvents(t, bookings())
	db.Exec(t, addLetter+";"+addOldLetter)
	w.poll().plan.DLQs[0].Alias = "renamed"
	w.restart().poll().want(booking, counts{2, 2, 0})

	w.plan.DLQs[0].Family = settlement
	w.restart().poll().want(settlement, counts{2, 0, 0})
	equal(t, "taken over from", w.inherited, []collectors.Family{booking})
}

func TestOnlyARowThatCameDuringAnEditArrives(t *testing.T) {
	for name, c := range map[string]struct {
		edit    Table
		pending int
	}{
		"reason":           {Table{Reason: "'Own: text'"}, 3},
		"id":               {Table{ID: "id::text"}, 3},
		"failed_at":        {Table{FailedAt: "updated_at"}, 3},
		"a wider pending":  {Table{Pending: "true"}, 4},
		"a narrow pending": {Table{Pending: "status = 'PENDING' AND id > 1"}, 2},
	} {
		for sharing, others := range map[string][]collectors.DLQWatch{"alone": nil, "beside another family": {byType(settlement)}} {
			t.Run(name+", "+sharing, func(t *testing.T) {
				db, w := watchEvents(t, append(others, bookings())...)
				db.Exec(t, addLetter+";"+addOldLetter+`; INSERT INTO dlq_events (status, created_at) VALUES ('HELD', '2020-01-01')`)
				w.poll().want(booking, counts{2, 2, 0}).plan = planOf(append(others, entry(booking, c.edit))...)
				w.restart()
				db.Exec(t, addLetter)
				w.poll().want(booking, counts{c.pending, 3, 0})
				equal(t, "lost", w.events[booking].Expired, 0)

				db.Exec(t, `DELETE FROM dlq_events`)
				w.poll().want(booking, counts{0, 3, c.pending})
			})
		}
	}
}

func TestAnOldRowArrivesInATableThatWasMadeAnewWithOtherColumns(t *testing.T) {
	for name, before := range map[string]func(*testing.T, *pgtest.Database, *watcher){
		"after an empty one": func(*testing.T, *pgtest.Database, *watcher) {},
		"after one with a letter": func(t *testing.T, db *pgtest.Database, w *watcher) {
			db.Exec(t, addLetter)
			w.poll()
		},
		"after a time without one": func(t *testing.T, db *pgtest.Database, w *watcher) {
			db.Exec(t, `DROP TABLE dlq_events`)
			w.poll().poll()
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, w := watchEvents(t, bookings())
			before(t, db, w.poll())
			arrived := w.events[booking].Arrived
			db.Exec(t, `DROP TABLE IF EXISTS dlq_events;
				CREATE TABLE dlq_events (ref int PRIMARY KEY, payload jsonb, status text, died_at timestamptz);
				INSERT INTO dlq_events VALUES (7, '{}', 'PENDING', now() - interval '1 day')`)
			w.plan = planOf(entry(booking, Table{ID: "ref", FailedAt: "died_at"}))
			equal(t, "arrivals", w.restart().poll().events[booking].Arrived-arrived, 1)
		})
	}
}

func TestASettledRowStaysSettledThroughAnEdit(t *testing.T) {
	for name, edit := range map[string]Table{"id": {ID: "'row ' || id"}, "failed_at": {FailedAt: "updated_at"}, "pending": {Pending: "true"}} {
		t.Run(name, func(t *testing.T) {
			db, w := watchEvents(t, bookings())
			db.Exec(t, `INSERT INTO dlq_events (payload, created_at, updated_at)
				SELECT jsonb_build_object('booking_id', n), now() - interval '2 days', now() - interval '1 day' FROM generate_series(1, 50) AS n`)
			w.poll()
			ledgertest.Settle(t, w.source.plan, ledger.Selection{Family: booking, Passes: func(r *ledger.Record) bool { return r.Key != "7" }})
			equal(t, "pending before", w.poll().dlq(booking).Pending, 1)

			w.plan = planOf(entry(booking, edit))
			d := w.restart().poll().dlq(booking)
			equal(t, "pending afterwards", d.Pending, 1)
			equal(t, "its key", d.Newest[0].Key, "7")
		})
	}
}

func TestPastTheLimitOnlyTheRightFamilyHasArrivals(t *testing.T) {
	entries := []collectors.DLQWatch{bookings(), entry(settlement, Table{})}
	entries[0].Match, entries[1].Match = columnMatch("event_type", `^booking\.`), columnMatch("event_type", `^settlement\.`)
	const flood = `INSERT INTO dlq_events (event_type) SELECT 'settlement.a' FROM generate_series(1, 200)`
	db := eventsDatabase(t, pgtest.Shared(t))
	db.Exec(t, flood+";"+addLetter+";"+flood)
	plan := planOf(entries...)
	plan.Limits.PendingLetters = 50
	w := watch(t, dsn(db.DSN), plan).poll().want(booking, counts{1, 1, 0}).want(settlement, counts{400, 400, 0})
	db.Exec(t, flood)
	w.poll().want(booking, counts{1, 1, 0}).want(settlement, counts{600, 600, 0})
}

func TestIgnoreBeforeInTheFuture(t *testing.T) {
	db, w := watchEvents(t, bookings())
	db.Exec(t, addLetter)
	w.poll().plan.DLQs[0].IgnoreBefore = time.Now().Add(24 * time.Hour)
	db.Exec(t, addLetter)
	w.restart().poll().want(booking, counts{0, 1, 0})
}

func TestARowWithNeitherTimeNorOrderArrivesDuringAnEdit(t *testing.T) {
	db := eventsDatabase(t, pgtest.Shared(t))
	db.Exec(t, `ALTER TABLE dlq_events DROP created_at, ADD uuid uuid DEFAULT gen_random_uuid();`+addLetter)
	late := begin(t, db, addLetter)
	w := watch(t, dsn(db.DSN), planOf(entry(booking, Table{ID: "uuid"}))).poll().want(booking, counts{1, 0, 0})
	w.plan = planOf(entry(booking, Table{ID: "(uuid, event_type)"}))
	w.restart()
	servers.Check(t, late.Commit(t.Context()))
	db.Exec(t, addLetter)
	w.poll().want(booking, counts{3, 2, 0})
}
