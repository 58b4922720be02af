package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// migrations holds, for each version of the schema, the statements that make it out of the one before.
// They are only ever added to. Each must be harmless to run again, since a table may have been dropped or emptied by hand.
var migrations = []string{`
CREATE TABLE IF NOT EXISTS @.journal_heads (
	estate text PRIMARY KEY,
	number bigint NOT NULL,
	hash   text NOT NULL
);
CREATE TABLE IF NOT EXISTS @.journal_entries (
	estate   text NOT NULL,
	number   bigint NOT NULL,
	id       text NOT NULL,
	previous text NOT NULL,
	hash     text NOT NULL,
	body     text NOT NULL,
	letters  text NOT NULL,
	PRIMARY KEY (estate, number),
	UNIQUE (estate, id)
);
CREATE TABLE IF NOT EXISTS @.journal_claims (
	estate  text NOT NULL,
	key     text NOT NULL,
	value   bytea,
	changed timestamptz NOT NULL,
	PRIMARY KEY (estate, key)
)`}

// ErrNoSchema is the error of a read-only journal that no `serve` has used yet.
var ErrNoSchema = errors.New("its tables do not exist: `dlqwatch serve` creates them")

// checkVersion returns ErrNoSchema for a schema that migrate can bring up to date.
func (p *postgres) checkVersion(ctx context.Context, tx pgx.Tx) error {
	var version int
	var readOnly bool
	err := tx.QueryRow(ctx, p.sql(`SELECT coalesce(max(version), 0), current_setting('transaction_read_only')::boolean FROM @.journal_version`)).Scan(&version, &readOnly)
	switch {
	case err != nil:
		return err
	case version > len(migrations):
		return refusal(fmt.Sprintf("its schema has version %d, and this dlqwatch knows only version %d: upgrade dlqwatch", version, len(migrations)))
	case readOnly && p.writes:
		return errReadOnly
	case version < len(migrations):
		return ErrNoSchema
	}
	return nil
}

// migrate creates the schema, or brings it up to date. The lock lets replicas that start together take turns.
func (p *postgres) migrate(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('dlqwatch journal ' || $1::text, 0))`, p.schema); err != nil {
		return err
	}
	var exists bool
	var encoding string
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1), getdatabaseencoding()::text`, p.schema).Scan(&exists, &encoding); err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return refusal("the database has the encoding " + encoding + ", which cannot hold every reason: use one in UTF8")
	}
	create := `CREATE TABLE IF NOT EXISTS @.journal_version (version integer PRIMARY KEY)`
	if !exists { // IF NOT EXISTS would need the right to create a schema even where it exists.
		create = `CREATE SCHEMA @; ` + create
	}
	if _, err := tx.Exec(ctx, p.sql(create)); err != nil {
		return err
	}
	if err := p.checkVersion(ctx, tx); err != nil && !errors.Is(err, ErrNoSchema) {
		return err
	}
	for i, statements := range migrations {
		record := fmt.Sprintf(`; INSERT INTO @.journal_version VALUES (%d) ON CONFLICT DO NOTHING`, i+1)
		if _, err := tx.Exec(ctx, p.sql(statements+record)); err != nil {
			return err
		}
	}
	return nil
}
