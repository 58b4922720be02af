package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/collectors"
)

// passRows bounds the rows that one snapshot lists, and so what the server has to sort within one timeout.
const passRows = 1 << 20

const (
	errSameID resourceError = "several pending rows have the same id: set id to a unique column, or to (COLUMN, COLUMN)"
	// errRewritten makes a survey start again.
	errRewritten resourceError = "the table is rewritten or made anew over and over: wait for the migration to end"
)

// survey brings a table's book in line with its pending rows. The server sums up each bucket;
// only the buckets that differ are listed, and only the rows that differ are read.
type survey struct {
	*table
	session *session
	layout  *layout
	began   serverState
	// firstSinceGap is set when reports are marked as partial for as long as this survey runs.
	firstSinceGap bool

	// unread and departed are rows that were listed and have yet to be read, and that were not and have yet to be ended.
	unread   []listedRow
	departed []collectors.HeldLetter

	changed    bool // it has added a row to the book, or removed one
	sameID     bool // it has met two rows at one position
	keptOldRow bool // it has left a row of the old table pending, in case a restore brings it back
}

// survey returns the state that it leaves the table in, unless it fails.
func (t *table) survey(ctx context.Context, s *session) (outcome tableState, err error) {
	const attempts = 3
	for range attempts {
		v := &survey{table: t, session: s}
		outcome, err = v.run(ctx)
		if v.changed {
			t.mu.Lock()
			t.news = true
			t.mu.Unlock()
		}
		if !errors.Is(err, errRewritten) {
			break
		}
	}
	return outcome, err
}

func (v *survey) run(ctx context.Context) (tableState, error) {
	step, cancel := context.WithTimeout(ctx, v.lane.plan.Timeout)
	defer cancel()
	var err error
	v.began, err = v.session.readState(step)
	if err != nil || v.needless() {
		return complete, err
	}
	err = v.prepare(ctx)
	if errors.Is(err, errMissing) {
		return failed, cmp.Or(v.checkDropped(ctx), err)
	}
	if err != nil {
		return failed, err
	}
	if err := v.compare(ctx); err != nil {
		return failed, err
	}
	if v.sameID {
		return failed, errSameID
	}
	v.book.Surveyed(v.began.time)
	v.lastSurvey, v.replaced = v.began, false
	if v.keptOldRow {
		return awaitingRestore, nil
	}
	v.drop = drop{}
	v.remember(func(m *memo) {
		m.Table, m.Surveyed = v.layout.tableID, ""
		if v.layout.failedAt.sql == "" {
			m.Surveyed = v.began.commits
		}
	})
	return complete, nil
}

// needless reports whether the survey could only find what the last one did.
func (v *survey) needless() bool {
	v.mu.Lock()
	l := v.table.layout
	v.firstSinceGap = v.state != complete
	v.mu.Unlock()
	return !v.firstSinceGap && v.began.nothingCommittedSince(v.lastSurvey) && l.changesOnlyByCommit(v.spec) &&
		len(v.lastDigests.passes(v.book)) == 0
}

// prepare describes the table as it is now. It also reads the inserted rows,
// so that no probe later takes a row that the survey has seen for one that came and went unseen.
func (v *survey) prepare(ctx context.Context) error {
	v.probeLock.Lock()
	defer v.probeLock.Unlock()
	ctx, cancel := context.WithTimeout(ctx, v.lane.plan.Timeout)
	defer cancel()
	l, err := describe(ctx, v.session, v.spec, v.lane.plan.Limits.PayloadBytes)
	if err != nil {
		return err
	}
	v.layout = l
	if err := v.checkReplaced(ctx); err != nil {
		return err
	}
	allowed, err := cheapProbes(ctx, v.session, l, v.began.time)
	if err != nil {
		return err
	}
	uncounted, err := uncountedStates(ctx, v.session, v.spec, l, allowed.inserted)
	if err != nil {
		return err
	}
	// The rows that a restore loads have not just been inserted.
	allowed.inserted = allowed.inserted && !v.drop.noticed()
	v.book.SetBasis(string(l.position()), string(v.spec.pending()))
	v.mu.Lock()
	v.news = v.news || v.uncounted != uncounted
	v.table.layout, v.probes, v.uncounted = l, allowed, uncounted
	v.mu.Unlock()
	if !allowed.inserted {
		return nil
	}
	return v.readInserted(ctx, v.session, l)
}

// query gives one statement the whole of the source's timeout.
func (v *survey) query(ctx context.Context, sql string, args []any, each func(pgx.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, v.lane.plan.Timeout)
	defer cancel()
	return v.session.query(ctx, sql, args, each)
}

func (v *survey) queryRow(ctx context.Context, sql string, args []any, into ...any) error {
	return v.query(ctx, sql, args, func(rows pgx.Rows) error { return rows.Scan(into...) })
}

func (v *survey) compare(ctx context.Context) error {
	step, cancel := context.WithTimeout(ctx, v.lane.plan.Timeout)
	defer cancel()
	server, err := readDigests(step, v.session, v.layout)
	if err != nil {
		return err
	}
	v.lastDigests = server
	for _, buckets := range server.passes(v.book) {
		err := v.session.inSnapshot(ctx, func() error {
			listed, err := v.list(ctx, buckets)
			if err != nil {
				return err
			}
			return v.comparePass(ctx, listed, buckets)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// makeRoom waits until the ledger has reported what it was given, if that is much. It does not wait so long
// that the server would end the transaction.
func (v *survey) makeRoom(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestPause/3)
	defer cancel()
	for reports := 0; v.book.Busy() && ctx.Err() == nil; reports++ {
		if reports > 1 {
			time.Sleep(busyPause) // The disk is behind, and further reports will not hurry it.
		}
		v.announce()
		select {
		case <-v.reported:
		case <-ctx.Done():
		}
	}
}

const busyPause = 20 * time.Millisecond

// digests has, for each bucket, the number of pending rows and the sum of their versions.
type digests [collectors.Buckets]collectors.Digest

func readDigests(ctx context.Context, s *session, l *layout) (*digests, error) {
	server := new(digests)
	err := s.query(ctx, l.digestSQL(), nil, func(rows pgx.Rows) error {
		values := rows.RawValues()
		server[integer(values[0])] = collectors.Digest{Rows: integer(values[1]), Versions: integer(values[2])}
		return nil
	})
	return server, err
}

// passes lists in order the buckets that the book does not hold as the server has them, in groups of about passRows.
func (d *digests) passes(book collectors.TableBook) (passes [][]int32) {
	rows := int64(passRows)
	for bucket, held := range book.Digests() {
		server := d[bucket]
		if !held.Stale && held.Rows == server.Rows && contentOf(held.Versions) == contentOf(server.Versions) {
			continue
		}
		if rows >= passRows {
			passes, rows = append(passes, nil), 0
		}
		passes[len(passes)-1] = append(passes[len(passes)-1], int32(bucket))
		rows += server.Rows
	}
	return passes
}
