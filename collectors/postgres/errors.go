package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"dlqwatch/internal/message"
	"dlqwatch/internal/pgclient"
)

const maxDetailBytes = 300

// The SQLSTATE codes that are told apart.
const (
	codeReadOnly = "25006"
	codeConflict = "40001"
	codeNoRight  = "42501"
	codeSyntax   = "42601"
	codeNoColumn = "42703"
	codeLocked   = "55P03"
	codeCanceled = "57014"
	classData    = "22"
)

// resourceError is trouble with one table or query, in words that are fit to show.
// Every other error of a session is the whole source's.
type resourceError string

func (e resourceError) Error() string { return string(e) }

const (
	errTooSlow resourceError = "the query took too long and was cancelled: add an index (see dlqwatch audit), or raise the source's timeout"
	errMissing resourceError = "the table does not exist, or is not on the role's search_path: " +
		"create it, or write it as SCHEMA.TABLE, with double quotes around a name that has capitals"
)

func isResourceError(err error) bool { return errors.As(err, new(resourceError)) }

// explainQuery words the server's refusal of a statement. Its own text is repeated only where it is
// about the SQL: an error that is raised while rows are read may quote them.
func explainQuery(refusal *pgconn.PgError) resourceError {
	text := message.Clean(refusal.Message, maxDetailBytes)
	switch code := refusal.Code; {
	case code == codeCanceled:
		return errTooSlow
	case code == codeLocked:
		return "another transaction holds a lock on the table: find it in pg_locks"
	case code == codeConflict:
		return "the replica cancelled the query to apply changes: turn on hot_standby_feedback, or read the primary"
	case code == codeReadOnly:
		return "the query tries to write, which the database refused: make it a plain SELECT"
	case code == codeNoRight && refusal.Where == "":
		return resourceError(text + ": grant the role USAGE on the schema and SELECT on the table")
	case code == codeNoColumn && refusal.Position > 0:
		return resourceError(text + ": name the table's own columns in the entry's expressions")
	case refusal.Position > 0 || code == codeSyntax && refusal.Where == "":
		return resourceError(text + ": mend the SQL in the configuration")
	case strings.HasPrefix(code, classData):
		return resourceError("an expression fails on the value in some row (SQLSTATE " + code + "): guard the cast or the division")
	default:
		return resourceError("the query failed with SQLSTATE " + message.Clean(code, len(codeSyntax)) + ": the server's log says why")
	}
}

// explainConnection words a failure to connect, or the loss of a connection.
func explainConnection(err error) error { return adviseOfTimeout(pgclient.Explain(err)) }

func adviseOfTimeout(err error) error {
	if errors.Is(err, pgclient.ErrTimeout) {
		return fmt.Errorf("%w, or raise the source's timeout", err)
	}
	return err
}
