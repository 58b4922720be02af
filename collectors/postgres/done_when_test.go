package postgres

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

// pendingKeys is a collectors.Recovery with one batch for each key.
type pendingKeys struct {
	collectors.Recovery
	keys    []string
	failed  time.Time
	inOrder []string
}

func (p *pendingKeys) KeyBatches(collectors.Family) iter.Seq2[collectors.KeyBatch, error] {
	return func(yield func(collectors.KeyBatch, error) bool) {
		for _, key := range p.keys {
			note := func(keys []string) { p.inOrder = append(p.inOrder, keys...) }
			if !yield(collectors.KeyBatch{Keys: []string{key}, Failed: []time.Time{p.failed}, InOrder: note}, nil) {
				return
			}
		}
	}
}

func TestDoneWhen(t *testing.T) {
	t.Parallel()
	const awkward = `private'); DROP TABLE bookings; --"\{,}`
	db := pgtest.Shared(t).NewDatabase(t)
	db.Exec(t, `CREATE TABLE bookings (id text, updated_at timestamptz)`)
	db.Exec(t, `INSERT INTO bookings VALUES ('7', now()), ($1, now()), ('private-old', now() - interval '1 day'), ('unasked', now())`, awkward)
	keys := []string{awkward, "private-old", "NULL", "7"}
	for _, test := range []struct {
		query   string
		keys    []string
		timeout time.Duration
		inOrder []string
		problem string
	}{
		{
			query: `SELECT id FROM bookings JOIN unnest($1::text[], $2::timestamptz[]) AS failed(id, at) USING (id) WHERE updated_at > failed.at`,
			keys:  keys, inOrder: []string{awkward, "7"},
		},
		{query: `SELECT id FROM bookings WHERE id = ANY($1) OR id = 'unasked'`, keys: keys, inOrder: []string{awkward, "private-old", "7"}},
		{query: `SELECT unnest($1::int[])`, keys: keys, inOrder: []string{"7"}, problem: "SQLSTATE 22"},
		{query: `SELECT current_setting(key) FROM unnest($1::text[]) AS key`, keys: keys, problem: "SQLSTATE 42704"},
		{query: `SELECT id, updated_at FROM bookings WHERE id = ANY($1)`, keys: keys, problem: "exactly one column"},
		{query: `DELETE FROM bookings WHERE id = ANY($1) RETURNING id`, keys: keys, problem: "tries to write"},
		{query: `SELECT id FROM absent WHERE id = ANY($1)`, problem: `"absent" does not exist`},
		{query: `SELECT unnest($1::text[]) FROM pg_sleep(3600)`, keys: keys, timeout: 2 * time.Second, problem: "took too long"},
	} {
		t.Run(test.query, func(t *testing.T) {
			t.Parallel()
			pending, plan := &pendingKeys{keys: test.keys, failed: time.Now().Add(-time.Hour)}, planOf()
			plan.Recovery = pending
			plan.KeyQueries = []collectors.KeyQuery{{Family: booking, Text: test.query, TakesTimes: strings.Contains(test.query, "$2")}}
			source, err := Open(dsn(db.DSN), plan)
			servers.Check(t, err)
			defer source.Close()
			var reading collectors.Reading
			// On a busy machine a short timeout may not be enough to connect.
			servers.Eventually(t, func() (err error) {
				if test.timeout == 0 {
					test.timeout = time.Hour
				}
				ctx, cancel := context.WithTimeout(t.Context(), test.timeout)
				defer cancel()
				reading, _, err = source.Collectors()[collectors.DoneWhenLane].Collect(ctx, nil)
				return err
			})
			equal(t, "the keys that are in order", pending.inOrder, test.inOrder)
			var details []string
			for _, problem := range reading.Problems {
				details = append(details, problem.Detail)
				equal(t, "the problem", problem.Kind, collectors.QueryFailed)
			}
			detail := strings.Join(details, "\n")
			if (detail == "") != (test.problem == "") || !strings.Contains(detail, test.problem) || strings.Contains(detail, "private") {
				t.Errorf("got the problem %q, want %q and no key", detail, test.problem)
			}
		})
	}
}
