package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	probeInterval = 400 * time.Millisecond
	probeTimeout  = time.Second
	probeLockWait = 10 * time.Millisecond
	// A probe that finds nothing rests this many times as long as it took, so one that lacks an index runs seldom.
	restFactor = 50
	// probeRows is the most that a probe reads. More are left to a survey.
	probeRows = 5000
	// fewLetters can be summed up at every probe.
	fewLetters = 1000
	// clockSlack is how far a new row's time may be from the server's, for a probe to find it by that.
	clockSlack = 5 * time.Second
)

// pace decides when a probe is worth running.
type pace struct {
	seen pulse
	next time.Time
}

// run calls probe unless nothing was committed since the last time, or it is resting.
func (p *pace) run(now pulse, probe func() (found bool, err error)) error {
	started := time.Now()
	if now.same(p.seen) || started.Before(p.next) {
		return nil
	}
	found, err := probe()
	p.seen = now
	if !found {
		p.next = started.Add(restFactor * (time.Since(started) - now.roundTrip))
	}
	return err
}

// probe looks for new letters in the places where an index finds them. What it misses, the next survey finds,
// and that also reports whatever makes a probe fail.
func (t *table) probe(ctx context.Context, s *session, now pulse) {
	t.mu.Lock()
	l, probing, few, counting := t.layout, t.probing, t.loaded && t.ledger.size <= fewLetters, t.counting
	t.clock = now
	t.mu.Unlock()
	if !probing || !t.readingInserted.TryLock() {
		return
	}
	defer t.readingInserted.Unlock()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout+4*now.roundTrip)
	defer cancel()

	err := t.insertions.run(now, func() (bool, error) { return t.readInserted(ctx, s, l) })
	switch {
	case err != nil || counting:
	case few:
		err = t.changes.run(now, func() (bool, error) { return t.compareDigests(ctx, s, l) })
	case l.failedAt.sql != "":
		err = t.changes.run(now, func() (bool, error) { return t.readRecent(ctx, s, l, now.now()) })
	}
	if err != nil {
		t.mu.Lock()
		t.probing = false
		t.mu.Unlock()
	}
}

// readInserted reads the rows past the highest id that has been seen. The caller holds readingInserted.
func (t *table) readInserted(ctx context.Context, s *session, l *layout) (found bool, err error) {
	if !l.ascending() {
		return false, nil
	}
	t.mu.Lock()
	from, now := t.stored, t.clock.now()
	t.mu.Unlock()
	var top int64
	if err := s.queryRow(ctx, fmt.Sprintf("SELECT coalesce(max(%s), 0) FROM %s", l.id, l.name), nil, &top); err != nil {
		return false, err
	}
	if top == from.Mark && !from.Marked.IsZero() {
		return false, nil
	}
	if top > from.Mark && !from.Marked.IsZero() {
		rows := l.pendingRows()
		if t.spec.onlyLetters() {
			rows = "FROM " + l.name + " WHERE true"
		}
		sql := fmt.Sprintf("SELECT %s %s AND %s > $1::int8 AND %[3]s <= $2::int8 ORDER BY %[3]s DESC", l.letterColumns(), rows, l.id)
		found, err = t.readSome(ctx, s, l, sql, []any{from.Mark, top}, func(r *row) {
			// History that was loaded into the table did not come and go.
			if r.pending || r.message.Time.IsZero() || r.message.Time.After(from.Marked.Add(-youngLetter)) {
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
	return found, err
}

// readRecent reads the rows that failed since it last ran, which finds those that keep their id.
func (t *table) readRecent(ctx context.Context, s *session, l *layout, now time.Time) (bool, error) {
	sql := fmt.Sprintf("SELECT %s %s AND %s BETWEEN %s AND %s",
		l.letterColumns(), l.pendingRows(), l.failedAt.sql, l.failedAt.at("$1::float8"), l.failedAt.at("$2::float8"))
	args := []any{unixSeconds(t.recentFrom.Add(-clockSlack)), unixSeconds(now.Add(clockSlack))}
	t.recentFrom = now
	return t.readSome(ctx, s, l, sql, args, func(r *row) { t.take(l, r, false) })
}

// readSome runs a probe's query, and asks for a survey if that has more rows than a probe may read.
func (t *table) readSome(ctx context.Context, s *session, l *layout, sql string, args []any, each func(*row)) (found bool, err error) {
	var r row
	read := 0
	err = s.query(ctx, fmt.Sprintf("%s LIMIT %d", sql, probeRows), args, func(rows pgx.Rows) error {
		read++
		r.read(l, rows.RawValues())
		each(&r)
		return nil
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted = t.wanted || read == probeRows
	return read > 0 && t.news, err
}

// compareDigests asks for a survey if anything about the letters has changed.
func (t *table) compareDigests(ctx context.Context, s *session, l *layout) (bool, error) {
	digests, _, err := readDigests(ctx, s, l)
	if err != nil {
		return false, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted = t.wanted || *digests != t.ledger.digests
	return false, nil
}
