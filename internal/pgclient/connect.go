package pgclient

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	oldestVersion = 14
	closeTimeout  = time.Second
)

// Connect opens one connection, with the secrets and certificates as they are now. The error is fit to show.
func Connect(ctx context.Context, config Config) (*pgx.Conn, error) {
	settings, err := connectionConfig(config)
	if err != nil {
		return nil, err
	}
	if end, ok := ctx.Deadline(); ok && settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = time.Until(end) / time.Duration(countHosts(settings))
	}
	conn, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return nil, Explain(err)
	}
	var major int
	if _, err := fmt.Sscanf(conn.PgConn().ParameterStatus("server_version"), "%d", &major); err == nil && major < oldestVersion {
		Close(conn)
		return nil, fmt.Errorf("the server is PostgreSQL %d: upgrade it to %d or later", major, oldestVersion)
	}
	return conn, nil
}

// countHosts is what the time to connect is divided by, so that a silent host leaves some for the next.
func countHosts(settings *pgx.ConnConfig) int {
	hosts := map[pgconn.FallbackConfig]bool{{Host: settings.Host, Port: settings.Port}: true}
	for _, fallback := range settings.Fallbacks {
		hosts[pgconn.FallbackConfig{Host: fallback.Host, Port: fallback.Port}] = true
	}
	return len(hosts)
}

// Close ends a connection within a second, even if the server does not answer, and leaves no goroutine behind.
func Close(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = conn.Close(ctx)
	select {
	case <-conn.PgConn().CleanupDone():
	case <-ctx.Done():
		_ = conn.PgConn().Conn().Close()
	}
}
