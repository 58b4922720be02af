package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"dlqwatch/internal/tally"
)

const (
	probeInterval = time.Second / 3
	// A probe may take probeTimeout, or a tenth of the source's timeout if that is more.
	probeTimeout  = time.Second
	probeLockWait = 10 * time.Millisecond
	// probeCost is the most that the planner may expect a probe to cost: an index lookup, or a scan of a small table.
	probeCost = 2000
	// probeRows is the most that a probe reads. More are left to a survey.
	probeRows = 5000
	// fewLetters can be summed up at every probe.
	fewLetters = 1000
	// clockSlack is how far a new row's time may be from the server's, for a probe to find it by that.
	clockSlack = 5 * time.Second
)

// probes says which ways of looking for new letters are cheap. The zero value allows none.
type probes struct{ inserted, digests, recent bool }

func cheapProbes(ctx context.Context, s *session, l *layout, now time.Time) (allowed probes, err error) {
	cheap := func(sql string, args ...any) bool {
		var plan []byte
		if err == nil {
			err = s.queryRow(ctx, "EXPLAIN (FORMAT JSON) "+sql, args, &plan)
		}
		return err == nil && gjson.GetBytes(plan, "0.Plan.Total Cost").Float() <= probeCost
	}
	allowed.digests = cheap(l.digestSQL())
	allowed.inserted = l.ascending() && cheap(l.topSQL())
	allowed.recent = l.failedAt.sql != "" && cheap(l.recentSQL(), around(now, now)...)
	return allowed, err
}

// probe looks for new letters, if anything was committed. What it misses, the next survey finds,
// and that also reports whatever makes a probe fail.
func (t *table) probe(ctx context.Context, s *session, now pulse) {
	if !t.probeTurn.TryLock() {
		return
	}
	defer t.probeTurn.Unlock()
	t.mu.Lock()
	l, allowed, few, counting := t.layout, t.probes, t.loaded && t.ledger.size <= fewLetters, t.counting
	t.clock = now
	t.mu.Unlock()
	if allowed == (probes{}) || now.same(t.probed) {
		return
	}
	t.probed = now
	ctx, cancel := context.WithTimeout(ctx, max(probeTimeout, t.plan.Timeout/10))
	defer cancel()

	var err error
	if allowed.inserted {
		err = t.readInserted(ctx, s, l)
	}
	switch {
	case err != nil || counting:
	case allowed.digests && few:
		err = t.compareDigests(ctx, s, l)
	case allowed.recent:
		err = t.readSome(ctx, s, l, l.recentSQL(), around(t.recentFrom, now.now()), func(r *row) { t.take(l, r, false) })
	}
	t.recentFrom = now.now()
	if err != nil {
		t.allow(probes{})
	}
}

func (t *table) allow(allowed probes) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.probes = allowed
}

func around(from, to time.Time) []any {
	return []any{unixSeconds(from.Add(-clockSlack)), unixSeconds(to.Add(clockSlack))}
}

// readInserted reads the rows past the highest id that has been seen. The caller holds probeTurn.
func (t *table) readInserted(ctx context.Context, s *session, l *layout) error {
	t.mu.Lock()
	from, now := t.stored, t.clock.now()
	t.mu.Unlock()
	var top int64
	err := s.queryRow(ctx, l.topSQL(), nil, &top)
	if err != nil || top == from.Mark && !from.Marked.IsZero() {
		return err
	}
	if top > from.Mark && !from.Marked.IsZero() {
		err = t.readSome(ctx, s, l, l.insertedSQL(t.spec.onlyLetters()), []any{from.Mark, top}, func(r *row) {
			// History that was loaded into the table did not come and go.
			if r.pending || r.message.Time.IsZero() || r.message.Time.After(from.Marked.Add(-tally.YoungLetter)) {
				t.take(l, r, true)
			}
		})
	}
	// The mark moves even past rows that could not be read, or they would be tried for ever. A survey finds the pending ones.
	if err == nil || isResourceError(err) {
		t.mu.Lock()
		t.stored.Mark, t.stored.Marked = top, now.UTC().Truncate(time.Second)
		t.mu.Unlock()
	}
	return err
}

// readSome runs a probe's query, and asks for a survey if that has more rows than a probe may read, or has time for.
func (t *table) readSome(ctx context.Context, s *session, l *layout, sql string, args []any, each func(*row)) error {
	var r row
	read := 0
	err := s.query(ctx, fmt.Sprintf("%s LIMIT %d", sql, probeRows), args, func(rows pgx.Rows) error {
		read++
		r.read(l, rows.RawValues())
		each(&r)
		return nil
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted = t.wanted || read == probeRows || (read > 0 && err != nil)
	return err
}

// compareDigests asks for a survey if anything about the letters has changed.
func (t *table) compareDigests(ctx context.Context, s *session, l *layout) error {
	digests, _, err := readDigests(ctx, s, l)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted = t.wanted || *digests != t.ledger.digests
	return nil
}
