package journal

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/pgclient"
)

const defaultSchema = "dlqwatch"

// postgres is a Journal in a PostgreSQL database.
type postgres struct {
	settings pgclient.Config
	schema   string
	estate   string
	// writes is unset for one that must create nothing.
	writes bool
	// Claims have a connection of their own, so that a long copy delays no post.
	entries, claims session
}

// Open returns the journal of an estate, without connecting. Its tables are created when it is first used.
func Open(settings config.Journal, estate string) Journal { return newPostgres(settings, estate, true) }

// OpenReadOnly is Open for a caller that only reads. It creates nothing, and a standby will do.
func OpenReadOnly(settings config.Journal, estate string) Journal {
	return newPostgres(settings, estate, false)
}

func newPostgres(settings config.Journal, estate string, writes bool) *postgres {
	return &postgres{
		settings: settings.Postgres.Config, schema: cmp.Or(settings.Postgres.Schema, defaultSchema), estate: estate, writes: writes,
		entries: newSession(), claims: newSession(),
	}
}

// sql puts the schema's name in the place of each @.
func (p *postgres) sql(text string) string {
	return strings.ReplaceAll(text, "@", pgx.Identifier{p.schema}.Sanitize())
}

func (p *postgres) Close() {
	var closing sync.WaitGroup
	closing.Go(p.entries.close)
	closing.Go(p.claims.close)
	closing.Wait()
}

func (p *postgres) Head(ctx context.Context) (number decision.Number, hash decision.Hash, err error) {
	err = p.transact(ctx, p.entries, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, p.sql(`SELECT coalesce((SELECT max(number) FROM @.journal_entries WHERE estate = $1), 0),
			coalesce((SELECT hash FROM @.journal_heads WHERE estate = $1), '')`), p.estate).Scan(&number, &hash)
	})
	return number, hash, err
}

// selectEntries returns some columns of the first entries after a number, as the fields of a T.
func selectEntries[T any](ctx context.Context, p *postgres, columns string, after decision.Number, most int) (found []T, err error) {
	err = p.transact(ctx, p.entries, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, p.sql(`SELECT `+columns+` FROM @.journal_entries WHERE estate = $1 AND number > $2 ORDER BY number LIMIT $3`),
			p.estate, int64(after), most) // The rows have the error too.
		found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[T])
		return err
	})
	return found, err
}

func (p *postgres) After(ctx context.Context, after decision.Number, most int) ([]decision.Logged, error) {
	return selectEntries[decision.Logged](ctx, p, "number, id, previous, hash, body, letters", after, most)
}

func (p *postgres) Marks(ctx context.Context, from decision.Number, most int) ([]Mark, error) {
	return selectEntries[Mark](ctx, p, "number, id, hash, octet_length(body) + octet_length(letters)", from-1, most)
}

func (p *postgres) Append(ctx context.Context, entries []decision.Logged) error {
	return p.transact(ctx, p.entries, func(tx pgx.Tx) error {
		number, hash, err := p.lockHead(ctx, tx)
		if err != nil {
			return err
		}
		known, err := p.knownIDs(ctx, tx, entries)
		if err != nil {
			return err
		}
		chained := Chain(entries, known, number, hash)
		if len(chained) == 0 {
			return nil
		}
		var batch pgx.Batch
		for _, e := range chained {
			batch.Queue(p.sql(`INSERT INTO @.journal_entries VALUES ($1, $2, $3, $4, $5, $6, $7)`),
				p.estate, int64(e.Number), string(e.ID), string(e.Previous), string(e.Hash), string(e.Body), string(e.Letters))
		}
		last := chained[len(chained)-1]
		batch.Queue(p.sql(`UPDATE @.journal_heads SET number = $2, hash = $3 WHERE estate = $1`), p.estate, int64(last.Number), string(last.Hash))
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// lockHead makes appends take turns, and returns the entry that the next is to follow. That is the head, so that the
// removal of the last entries still shows after further ones. Only if the head is behind, as when it was deleted, is it the last entry.
func (p *postgres) lockHead(ctx context.Context, tx pgx.Tx) (number decision.Number, hash decision.Hash, err error) {
	if _, err = tx.Exec(ctx, p.sql(`INSERT INTO @.journal_heads VALUES ($1, 0, '') ON CONFLICT (estate) DO UPDATE SET estate = excluded.estate`), p.estate); err != nil {
		return 0, "", err
	}
	err = tx.QueryRow(ctx, p.sql(`SELECT number, hash FROM (
		SELECT number, hash, 0 AS rank FROM @.journal_heads WHERE estate = $1 UNION ALL
		(SELECT number, hash, 1 FROM @.journal_entries WHERE estate = $1 ORDER BY number DESC LIMIT 1)
	) AS ends ORDER BY number DESC, rank LIMIT 1`), p.estate).Scan(&number, &hash)
	return number, hash, err
}

func (p *postgres) knownIDs(ctx context.Context, tx pgx.Tx, entries []decision.Logged) (map[decision.ID]bool, error) {
	ids := make([]string, len(entries))
	for i := range entries {
		ids[i] = string(entries[i].ID)
	}
	rows, _ := tx.Query(ctx, p.sql(`SELECT id FROM @.journal_entries WHERE estate = $1 AND id = ANY($2::text[])`), p.estate, ids)
	var id decision.ID
	known := map[decision.ID]bool{}
	_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
		known[id] = true
		return nil
	})
	return known, err
}

func (p *postgres) Update(ctx context.Context, keys []string, change func(now time.Time, values map[string][]byte)) error {
	return p.transact(ctx, p.claims, func(tx pgx.Tx) error {
		before, values, err := p.lockClaims(ctx, tx, keys)
		if err != nil {
			return err
		}
		var now time.Time
		if err := tx.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now); err != nil {
			return err
		}
		change(now, values)
		var batch pgx.Batch
		for _, key := range keys {
			if !bytes.Equal(before[key], values[key]) {
				batch.Queue(p.sql(`UPDATE @.journal_claims SET value = $3, changed = now() WHERE estate = $1 AND key = $2`), p.estate, key, values[key])
			}
		}
		batch.Queue(p.sql(`DELETE FROM @.journal_claims WHERE (estate, key) IN (
			SELECT estate, key FROM @.journal_claims WHERE estate = $1 AND changed < now() - interval '7 days' FOR UPDATE SKIP LOCKED)`), p.estate)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// lockClaims locks the keys in their order, so that two callers cannot wait for each other. It returns their values twice.
func (p *postgres) lockClaims(ctx context.Context, tx pgx.Tx, keys []string) (before, values map[string][]byte, err error) {
	rows, _ := tx.Query(ctx, p.sql(`INSERT INTO @.journal_claims (estate, key, changed)
		SELECT $1::text, key, now() FROM unnest($2::text[]) AS key GROUP BY key ORDER BY key COLLATE "C"
		ON CONFLICT (estate, key) DO UPDATE SET key = excluded.key RETURNING key, value`), p.estate, keys)
	var key string
	var value []byte
	before, values = map[string][]byte{}, map[string][]byte{}
	_, err = pgx.ForEachRow(rows, []any{&key, &value}, func() error {
		if len(value) > 0 {
			before[key], values[key] = bytes.Clone(value), bytes.Clone(value)
		}
		return nil
	})
	return before, values, err
}
