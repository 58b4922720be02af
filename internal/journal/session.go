package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"dlqwatch/internal/message"
	"dlqwatch/internal/pgclient"
)

// begin sets nothing past the transaction, since a pooler shares the connection. The timeouts end the transaction
// of a process that was frozen or cut off while it held a lock, before the others give up on theirs.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL idle_in_transaction_session_timeout = '4s'; SET LOCAL statement_timeout = '30s';
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

// The SQLSTATE codes that are told apart.
const (
	codeReadOnly = "25006"
	codeNoSchema = "3F000"
	codeNoRight  = "42501"
	codeNoTable  = "42P01"
)

const maxDetailBytes = 300

// refusal is a reason not to use a database that has answered.
type refusal string

func (r refusal) Error() string { return string(r) }

const errReadOnly refusal = "the database is read-only, as a standby is: connect to the primary, or add target_session_attrs=read-write to the dsn"

// session holds one connection, or nil, while nobody uses it.
type session chan *pgx.Conn

func newSession() session {
	s := make(session, 1)
	s <- nil
	return s
}

func (s session) close() {
	if conn := <-s; conn != nil {
		pgclient.Close(conn)
	}
	close(s)
}

// transact runs work in a transaction on a schema of this version, which it creates if it has to. work may be run
// more than once, also after it has been committed.
func (p *postgres) transact(ctx context.Context, s session, work func(pgx.Tx) error) error {
	var conn *pgx.Conn
	var open bool
	select {
	case conn, open = <-s:
		if !open {
			return errors.New("it has been closed, by a reload or a stop")
		}
	case <-ctx.Done():
		return unanswered(pgclient.Explain(ctx.Err()), false)
	}
	defer func() { s <- conn }()

	var mayHaveCommitted bool
	for {
		reused := conn != nil
		var err error
		if !reused {
			if conn, err = pgclient.Connect(ctx, p.settings); err != nil {
				return unanswered(err, mayHaveCommitted)
			}
		}
		if err = p.attempt(ctx, conn, work); err == nil {
			return nil
		}
		lost := conn.IsClosed()
		mayHaveCommitted = mayHaveCommitted || (lost && errors.As(err, new(commitError)))
		// After a failover the same address may lead to a better server, so no connection is kept past a failure.
		pgclient.Close(conn)
		conn = nil
		// One that was lost while it was idle is no failure.
		if !reused || !lost || ctx.Err() != nil {
			return unanswered(p.explain(err, lost), mayHaveCommitted)
		}
	}
}

func (p *postgres) attempt(ctx context.Context, conn *pgx.Conn, work func(pgx.Tx) error) error {
	checked := func(tx pgx.Tx) error {
		if err := p.checkVersion(ctx, tx); err != nil {
			return err
		}
		return work(tx)
	}
	err := inTransaction(ctx, conn, checked)
	if !p.writes || !lacksSchema(err) {
		return err
	}
	if err := inTransaction(ctx, conn, func(tx pgx.Tx) error { return p.migrate(ctx, tx) }); err != nil {
		return err
	}
	return inTransaction(ctx, conn, checked)
}

// commitError is an error of the last step of a transaction.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

func inTransaction(ctx context.Context, conn *pgx.Conn, work func(pgx.Tx) error) error {
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback(ctx) // It closes the connection if it fails.
		return err
	}
	if err := tx.Commit(ctx); err != nil {
		return commitError{err}
	}
	return nil
}

func lacksSchema(err error) bool {
	refused, _ := errors.AsType[*pgconn.PgError](err)
	return errors.Is(err, ErrNoSchema) || (refused != nil && (refused.Code == codeNoTable || refused.Code == codeNoSchema))
}

// noAnswerError is ErrNoAnswer in the words of its cause.
type noAnswerError struct{ error }

func (e noAnswerError) Unwrap() []error { return []error{e.error, ErrNoAnswer} }

// unanswered marks every timeout too, so that a caller never has to know how far the transaction had got.
func unanswered(err error, mayHaveCommitted bool) error {
	if mayHaveCommitted || errors.Is(err, pgclient.ErrTimeout) {
		return noAnswerError{err}
	}
	return err
}

// explain words an error without any part of the DSN or of an entry.
func (p *postgres) explain(err error, connectionLost bool) error {
	refused, _ := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.As(err, new(refusal)):
		return err
	case lacksSchema(err):
		return ErrNoSchema
	case refused == nil || connectionLost:
		return pgclient.Explain(err)
	case refused.Code == codeReadOnly:
		return errReadOnly
	case refused.Code == codeNoRight:
		return fmt.Errorf("the login lacks a right: let it own the schema %s and its tables, or grant it CREATE on the database", p.schema)
	default:
		return fmt.Errorf("the server refused a statement (%s, SQLSTATE %s)", message.Clean(refused.Message, maxDetailBytes), message.Clean(refused.Code, len(codeNoRight)))
	}
}
