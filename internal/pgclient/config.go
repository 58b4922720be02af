// Package pgclient connects to PostgreSQL, directly or through PgBouncer, for sources and for the journal.
// No error that it returns repeats any part of a connection string.
package pgclient

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"dlqwatch/internal/decode"
)

// Config says how to reach a database. What the DSN leaves out comes from the PG* variables.
type Config struct {
	// DSN is a URL or `keyword=value` pairs, as for `psql`. What it leaves out comes from the `PG*` variables.
	DSN decode.Secret `yaml:"dsn"`
	// Password wins over the DSN's, and needs no escaping.
	Password decode.Secret `yaml:"password"`
}

// Check implements decode.Checked.
func (p *Config) Check(d *decode.Decoder, n *decode.Node) {
	d.CheckSecret(n, "dsn", p.DSN, func(dsn string) string {
		// The driver's own message may quote the password. It also opens the certificates, which may not be here.
		if _, err := pgconn.ParseConfig(dsn); err != nil && !d.SyntaxOnly {
			return "this is not a usable connection string: write postgres://user@host:5432/database or `host=... dbname=...`, " +
				"check its parameters and the files that they name, and give a password with special characters under `password`"
		}
		_, warnings, _ := parseDSN(strings.TrimSpace(dsn))
		for _, warning := range warnings {
			d.Warnf(n.At("dsn"), "%s", warning)
		}
		return ""
	})
}

// Address names the host, the port and the database. It is empty if the DSN cannot be read, which connecting reports.
func (p *Config) Address() string {
	parsed, err := connectionConfig(Config{DSN: p.DSN})
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s:%d/%s", parsed.Host, parsed.Port, parsed.Database)
}
