package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"dlqwatch/internal/tally"
)

const (
	// fetchRows is how many rows one statement brings, so that the timeout bounds a step and not the whole.
	fetchRows = 10_000
	// mostWanted is how many rows are asked for by position. Past it, their buckets are read whole.
	mostWanted = 50_000
)

const errSameID resourceError = "several pending rows have the same id: set id to a unique column, or to (COLUMN, COLUMN)"

// survey compares a table's pending rows with the ledger, in one snapshot. The server sums up each bucket;
// only the buckets that differ are listed, and only the rows that differ are read.
type survey struct {
	*table
	session *session
	layout  *layout
}

func (t *table) survey(ctx context.Context, s *session) error {
	step, cancel := context.WithTimeout(ctx, t.plan.Timeout)
	defer cancel()
	now, err := s.pulse(step)
	if err != nil || t.unchanged(now) {
		return err
	}
	v := &survey{table: t, session: s}
	if err := v.prepare(ctx, now); err != nil {
		return err
	}
	t.mu.Lock()
	t.compared = now
	t.ledger.round++ // before the snapshot, which then holds all that was read in earlier rounds
	t.mu.Unlock()
	return s.inSnapshot(ctx, func() error { return v.compare(ctx) })
}

// unchanged reports whether a survey could only find what the last one did.
func (t *table) unchanged(now pulse) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock = now
	return t.whole && !t.counting && now.same(t.compared) && t.layout.timeless(t.spec)
}

// prepare also reads the inserted rows: one that the survey has seen come and go must not be met there afterwards.
func (v *survey) prepare(ctx context.Context, now pulse) (err error) {
	v.probeTurn.Lock()
	defer v.probeTurn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, v.plan.Timeout)
	defer cancel()
	if v.layout, err = describe(ctx, v.session, v.spec, v.plan.Limits.PayloadBytes); err != nil {
		return err
	}
	allowed, err := cheapProbes(ctx, v.session, v.layout, now.now())
	if err != nil {
		return err
	}
	v.layout = v.adopt(v.layout)
	v.allow(allowed)
	if !allowed.inserted {
		return nil
	}
	return v.readInserted(ctx, v.session, v.layout)
}

func (v *survey) query(ctx context.Context, sql string, args []any, each func(pgx.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, v.plan.Timeout)
	defer cancel()
	return v.session.query(ctx, sql, args, each)
}

func (v *survey) compare(ctx context.Context) error {
	step, cancel := context.WithTimeout(ctx, v.plan.Timeout)
	digests, total, err := readDigests(step, v.session, v.layout)
	cancel()
	if err != nil {
		return err
	}
	if limit := v.plan.Limits.PendingLetters; total > limit || v.counting {
		// The margin keeps a depth that hovers at the limit from being read again and again.
		if err := v.takeCensus(ctx); err != nil || total > limit-limit/10 {
			return err
		}
	}
	known, unknown := v.differing(digests)
	wanted, err := v.listChanged(ctx, known)
	if err != nil {
		return err
	}
	if len(wanted) > mostWanted {
		err = v.read(ctx, append(known, unknown...), nil)
	} else {
		err = v.read(ctx, unknown, wanted)
	}
	if err != nil {
		return err
	}
	// Letters leave only after the new ones are in, so that no report in between is too low.
	if v.sweep(known) < total {
		return errSameID
	}
	return v.read(ctx, nil, v.undescribed())
}

func readDigests(ctx context.Context, s *session, l *layout) (digests *[buckets]digest, total int, err error) {
	digests = new([buckets]digest)
	err = s.query(ctx, l.digestSQL(), nil, func(rows pgx.Rows) error {
		values := rows.RawValues()
		d := digest{integer(values[1]), integer(values[2])}
		digests[integer(values[0])] = d
		total += int(d.letters)
		return nil
	})
	return digests, total, err
}

// differing lists the buckets that are not as the server has them: those with letters in the ledger, and those without.
func (t *table) differing(digests *[buckets]digest) (known, unknown []int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for bucket, own := range t.ledger.digests {
		switch {
		case own == digests[bucket]:
		case own.letters > 0:
			known = append(known, int64(bucket))
		default:
			unknown = append(unknown, int64(bucket))
		}
	}
	return known, unknown
}

// listChanged confirms the rows of some buckets, and returns the positions of those that have to be read.
func (v *survey) listChanged(ctx context.Context, inBuckets []int64) (wanted []int64, err error) {
	if len(inBuckets) == 0 {
		return nil, nil
	}
	l := v.layout
	sql := fmt.Sprintf("SELECT %s, %s %s AND %s = ANY($1::int8[])", l.position(), l.version(), l.pendingRows(), l.bucket())
	err = v.scroll(ctx, sql, []any{inBuckets}, func(values [][]byte) {
		listed := readVersion(values)
		v.mu.Lock()
		defer v.mu.Unlock()
		if !v.ledger.confirm(listed) && len(wanted) <= mostWanted {
			wanted = append(wanted, int64(listed.position))
		}
	})
	return wanted, err
}

// read takes the rows of some buckets, and those at some positions.
func (v *survey) read(ctx context.Context, inBuckets, positions []int64) error {
	if len(inBuckets)+len(positions) == 0 {
		return nil
	}
	l := v.layout
	sql := fmt.Sprintf("SELECT %s %s AND (%s = ANY($1::int8[]) OR %s = ANY($2::int8[]))",
		l.letterColumns(), l.pendingRows(), l.bucket(), l.position())
	var r row
	return v.scroll(ctx, sql, []any{inBuckets, positions}, func(values [][]byte) {
		r.read(l, values)
		v.take(l, &r, false)
	})
}

func (v *survey) scroll(ctx context.Context, sql string, args []any, each func(values [][]byte)) error {
	err := v.query(ctx, "DECLARE letters NO SCROLL CURSOR FOR "+sql, args, nil)
	for fetched := fetchRows; err == nil && fetched == fetchRows; {
		fetched = 0
		err = v.query(ctx, fmt.Sprintf("FETCH %d FROM letters", fetchRows), nil, func(rows pgx.Rows) error {
			fetched++
			each(rows.RawValues())
			return nil
		})
	}
	if err != nil {
		return err
	}
	return v.query(ctx, "CLOSE letters", nil, nil)
}

// sweep removes the letters that the survey did not find in some buckets, and returns how many are left in all.
// A probe with an older snapshot ends first, or it would bring one back.
func (t *table) sweep(inBuckets []int64) int {
	t.probeTurn.Lock()
	defer t.probeTurn.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	fate := tally.DealtWith
	if t.replaced {
		fate = tally.Vanished
	}
	for _, bucket := range inBuckets {
		t.ledger.sweep(int(bucket), func(position uint64) {
			t.news = true
			for _, s := range t.everyShare {
				s.release(position, fate)
			}
		})
	}
	for _, s := range t.everyShare {
		s.settle(!t.loaded)
	}
	t.loaded, t.counting, t.replaced = true, false, false
	return t.ledger.size
}

// undescribed lists the letters that a page should name, now that newer ones have left.
func (t *table) undescribed() (positions []int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.everyShare {
		for _, at := range s.tally.Undescribed() {
			positions = append(positions, int64(at.Offset))
		}
	}
	return positions
}
