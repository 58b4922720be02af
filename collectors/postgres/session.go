package postgres

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"dlqwatch/internal/deadline"
	"dlqwatch/internal/pgclient"
)

const (
	// lockTimeout outlasts a brief ALTER TABLE, and keeps a locked table from holding up the others.
	lockTimeout  = time.Second
	closeTimeout = time.Second
	idle         = 'I' // outside a transaction
	// limitsSQL lasts for one transaction, so nothing is left behind on a connection that a pooler shares.
	// A SQL_ASCII database holds any bytes, and would refuse to send one row that is not UTF-8.
	limitsSQL = `SELECT set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true),
		set_config('idle_in_transaction_session_timeout', '1min', true), set_config('jit', 'off', true),
		set_config('cursor_tuple_fraction', '1', true),
		CASE WHEN getdatabaseencoding() = 'SQL_ASCII' THEN set_config('client_encoding', 'SQL_ASCII', true) END`
)

// session is one connection, which is made when it is needed and again when it is lost.
// It is not safe for concurrent use.
type session struct {
	settings Config
	conn     *pgx.Conn
	// sharesSnapshot keeps the transaction open from one statement to the next.
	sharesSnapshot bool
	// lockWait is how long a statement waits for a lock, if not lockTimeout.
	lockWait time.Duration
}

func (s *session) connect(ctx context.Context) error {
	if s.connected() {
		return nil
	}
	var err error
	s.conn, err = pgclient.Connect(ctx, pgclient.Config(s.settings))
	return adviseOfTimeout(err)
}

func (s *session) connected() bool { return s.conn != nil && !s.conn.IsClosed() }

func (s *session) close() {
	if s.conn != nil {
		pgclient.Close(s.conn)
	}
}

// query runs one statement in a read-only transaction of its own, in one round trip, and gives each row to each.
// The server cancels it shortly before the deadline of ctx. The error is fit to show.
func (s *session) query(ctx context.Context, sql string, args []any, each func(pgx.Rows) error) error {
	return s.result(ctx, sql, args, func(rows pgx.Rows) error {
		for rows.Next() {
			if err := each(rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// queryRow is query for a statement that gives one row.
func (s *session) queryRow(ctx context.Context, sql string, args []any, into ...any) error {
	return s.query(ctx, sql, args, func(rows pgx.Rows) error { return rows.Scan(into...) })
}

// result is query for a caller that goes through the rows itself. When read fails with rows still to come,
// the connection is dropped rather than drained. What read returns should be a resourceError.
func (s *session) result(ctx context.Context, sql string, args []any, read func(pgx.Rows) error) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	timeout, err := statementTimeout(ctx)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	switch {
	case !s.sharesSnapshot:
		// The snapshot then follows the wait for a lock. To an earlier one, a table that was rewritten meanwhile is empty.
		batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY")
	case s.conn.PgConn().TxStatus() == idle:
		batch.Queue("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
	}
	batch.Queue(limitsSQL, milliseconds(timeout), milliseconds(min(cmp.Or(s.lockWait, lockTimeout), timeout/2)))
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		if err := rows.Err(); err != nil {
			return err // a refused statement has no result to look at
		}
		err := read(rows)
		if err != nil && rows.Next() {
			_ = s.conn.PgConn().Conn().Close()
		}
		return err
	})
	if !s.sharesSnapshot {
		batch.Queue("ROLLBACK")
	}
	if err := s.conn.SendBatch(ctx, &batch).Close(); err != nil {
		return s.recoverFrom(ctx, err)
	}
	return nil
}

// inSnapshot runs statements that all see the same rows. They stop at the first that fails.
func (s *session) inSnapshot(ctx context.Context, statements func() error) error {
	s.sharesSnapshot = true
	defer func() {
		s.sharesSnapshot = false
		ctx, cancel := context.WithTimeout(ctx, closeTimeout)
		defer cancel()
		s.rollBack(ctx)
	}()
	return statements()
}

// avoidScans has the planner read a whole table only where there is no other way, for the rest of the snapshot.
func (s *session) avoidScans(ctx context.Context) error {
	return s.queryRow(ctx, "SELECT set_config('enable_seqscan', 'off', true)", nil, new(string))
}

func (s *session) rollBack(ctx context.Context) {
	if s.connected() && s.conn.PgConn().TxStatus() != idle {
		if _, err := s.conn.Exec(ctx, "ROLLBACK"); err != nil {
			s.close()
		}
	}
}

// recoverFrom ends the failed transaction and words its error.
func (s *session) recoverFrom(ctx context.Context, err error) error {
	alive := s.connected()
	s.rollBack(ctx)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case isResourceError(err):
		return err
	case refused && alive:
		return explainQuery(refusal)
	case errors.As(err, new(pgx.ScanArgError)): // its text may quote the value
		return resourceError("an expression gives a value of the wrong type: check the entry's expressions")
	default:
		return explainConnection(err)
	}
}

// statementTimeout leaves the server's cancellation the time to arrive. With no deadline there is no timeout.
func statementTimeout(ctx context.Context) (time.Duration, error) {
	const shortest = 10 * time.Millisecond
	end, ok := ctx.Deadline()
	if !ok {
		return 0, nil
	}
	if timeout := time.Until(end) * 4 / 5; timeout >= shortest {
		return timeout, nil
	}
	return 0, errTooSlow
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// timeSlice gives one of several jobs half of the time that is left, or all of it to the last,
// so that a slow one fails alone.
func timeSlice(ctx context.Context, last bool) (context.Context, context.CancelFunc) {
	if last {
		return context.WithCancel(ctx)
	}
	return deadline.Share(ctx, 0.5)
}
