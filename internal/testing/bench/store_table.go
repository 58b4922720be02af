package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

// tableStore has the default columns, and the one index that `dlqwatch audit` asks for.
type tableStore struct {
	*pgtest.Server
	conn *pgx.Conn
	name string
	rows int
}

const tableSchema = `
CREATE TABLE %[1]s (
	id bigint PRIMARY KEY, event_type text NOT NULL, payload jsonb NOT NULL, error_reason text,
	status text NOT NULL, retry_count int NOT NULL DEFAULT 0, retry_after timestamptz, created_at timestamptz NOT NULL
);
CREATE INDEX ON %[1]s (created_at) WHERE status = 'PENDING'`

func startTable(ctx context.Context, more map[string]string) (*tableStore, error) {
	settings := map[string]string{"shared_buffers": "3GB", "max_wal_size": "4GB", "autovacuum": "off"}
	maps.Copy(settings, more)
	server, err := pgtest.Start(pgtest.Options{Settings: settings})
	if err != nil {
		return nil, err
	}
	t := &tableStore{Server: server, name: dlqName}
	if t.conn, err = pgx.Connect(ctx, server.DSN(pgtest.Superuser)); err == nil {
		_, err = t.conn.Exec(ctx, fmt.Sprintf(tableSchema, t.name))
	}
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return t, nil
}

func (t *tableStore) Close() error {
	return errors.Join(t.conn.Close(context.Background()), t.Server.Close())
}

func (t *tableStore) source() string {
	return fmt.Sprintf("postgres: {dsn: %q}", t.DSN(pgtest.Superuser))
}

func (t *tableStore) dlq(source, pattern string) string {
	return fmt.Sprintf(`{source: %s, table: %s, match: {from: "column:event_type", pattern: '%s'}}`, source, t.name, pattern)
}

func (t *tableStore) add(ctx context.Context, kind string, count int, failedAt time.Time) error {
	return t.insert(ctx, kind, count, 1, failedAt)
}

// donePayload is as long as a letter's, and spares making one for each row that nothing reads.
const donePayload = `{"booking_id":"bk-0000000000000000","amount":12000,"currency":"EUR"}`

// insert adds rows a microsecond apart, of which one in so many is pending.
func (t *tableStore) insert(ctx context.Context, kind string, count, oneIn int, failedAt time.Time) error {
	_, err := t.conn.Exec(ctx, `
		INSERT INTO `+t.name+` (id, event_type, payload, error_reason, status, created_at)
		SELECT $1::int + n, $3, CASE WHEN n % $4::int <> 0 THEN $7::jsonb ELSE
			jsonb_build_object('booking_id', 'bk-' || left(md5(($1::int + n)::text), 16), 'amount', 12000, 'currency', 'EUR') END,
			'Error' || n / $4::int % $5::int || ': no', CASE WHEN n % $4::int = 0 THEN 'PENDING' ELSE 'DONE' END,
			$6::timestamptz + n * interval '1 microsecond'
		FROM generate_series(1, $2::int) n`, t.rows, count, kind, oneIn, reasons, failedAt, donePayload)
	if t.rows += count; err == nil && count > 1 {
		_, err = t.conn.Exec(ctx, "VACUUM ANALYZE "+t.name)
	}
	return err
}

func (t *tableStore) added() int { return t.rows }

func (t *tableStore) empty(ctx context.Context) error {
	_, err := t.conn.Exec(ctx, "DELETE FROM "+t.name)
	return err
}

// proxiedTable is a table that dlqwatch reaches through a proxy, which counts the bytes.
type proxiedTable struct {
	*tableStore
	proxy *servers.Proxy
}

func startTableStore(ctx context.Context) (store, error) {
	t, err := startTable(ctx, nil)
	if err != nil {
		return nil, err
	}
	proxy, err := servers.StartProxy(t.Addr)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return proxiedTable{t, proxy}, nil
}

func (p proxiedTable) Close() error { return errors.Join(p.proxy.Close(), p.tableStore.Close()) }

func (p proxiedTable) source() string {
	return strings.Replace(p.tableStore.source(), p.Addr, p.proxy.Addr, 1)
}

func (p proxiedTable) another(ctx context.Context) (store, error) {
	_, err := p.conn.Exec(ctx, fmt.Sprintf(tableSchema, otherDLQName))
	return proxiedTable{&tableStore{Server: p.Server, conn: p.conn, name: otherDLQName}, p.proxy}, err
}

func (p proxiedTable) sentBytes() int64 { return p.proxy.Traffic().BytesToClient }
