package pgclient

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const dsnAdvice = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE with special characters percent-encoded, " +
	"or as host=HOST user=USER password='PASSWORD'"

var (
	settingName = regexp.MustCompile(`^[\w.]+$`)
	// foreignKey matches the keys of the connection strings of .NET and ODBC.
	foreignKey = regexp.MustCompile(`(?i)^(host|server|driver|database|user|username|uid|password|pwd)$`)
	// unsupportedKey matches what libpq has and pgx lacks, where going on without it could be less safe.
	unsupportedKey = regexp.MustCompile(`^(hostaddr|sslcrl|sslcrldir|requirepeer|ssl_m(in|ax)_protocol_version)$`)
	// parseCause finds the driver's own words, which end before anything that it quotes.
	parseCause = regexp.MustCompile("^cannot parse ``: ([\\w /]*\\w)")
)

// connectionConfig reads the DSN, the password and the certificates as they are now.
// Its errors repeat no part of the DSN: in a mistyped one, any part may be the password.
func connectionConfig(settings Config) (*pgx.ConnConfig, error) {
	dsn, err := settings.DSN.Read()
	if err != nil {
		return nil, fmt.Errorf("dsn_file: %w", err)
	}
	parsed, _, err := parseDSN(strings.TrimSpace(dsn))
	if err != nil {
		return nil, err
	}
	if settings.Password.IsSet() {
		parsed.Password, err = settings.Password.Read()
		if err != nil {
			return nil, fmt.Errorf("password_file: %w", err)
		}
	}
	// Named statements, and any start-up setting but these, break behind PgBouncer.
	parsed.DefaultQueryExecMode = pgx.QueryExecModeExec
	for name, value := range map[string]string{"application_name": "dlqwatch", "client_encoding": "UTF8"} {
		if parsed.RuntimeParams[name] == "" {
			parsed.RuntimeParams[name] = value
		}
	}
	return parsed, nil
}

// parseDSN leaves out the parameters that are meant for other clients, and returns warnings of them.
func parseDSN(dsn string) (parsed *pgx.ConnConfig, warnings []string, err error) {
	parsed, err = pgx.ParseConfig(dsn)
	if err != nil {
		return nil, nil, explainDSN(err)
	}
	// Each of these means that the driver split the text elsewhere than its author meant.
	misread := strings.Contains(parsed.Host, "@") || strings.Contains(parsed.User, "password=")
	for name, value := range parsed.RuntimeParams {
		if unsupportedKey.MatchString(name) || (name == "gssencmode" && value == "require") {
			return nil, nil, fmt.Errorf("the dsn sets %s, which is not supported: remove it", name)
		}
		misread = misread || !settingName.MatchString(name) || foreignKey.MatchString(name)
	}
	if misread {
		return nil, nil, errors.New("the dsn is not valid: " + dsnAdvice)
	}
	if parsed.RuntimeParams["ssl"] == "true" && parsed.TLSConfig != nil {
		// As in libpq, it means sslmode=require.
		parsed.Fallbacks = slices.DeleteFunc(parsed.Fallbacks, isPlain)
	}
	insistsOnTLS := parsed.TLSConfig != nil && !slices.ContainsFunc(parsed.Fallbacks, isPlain)
	for _, name := range foreignParameters(parsed.RuntimeParams) {
		if err := checkForeignTLS(name, parsed.RuntimeParams[name], insistsOnTLS); err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, warningOf(dsn, name))
	}
	maps.DeleteFunc(parsed.RuntimeParams, func(name, _ string) bool { return !serverSetting.MatchString(name) })
	return parsed, warnings, nil
}

func isPlain(attempt *pgconn.FallbackConfig) bool { return attempt.TLSConfig == nil }

func explainDSN(err error) error {
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("a certificate, key or service file of the dsn cannot be read (%w): check its path and rights", file.Err)
	}
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = ""
		if cause := parseCause.FindStringSubmatch(invalid.Error()); cause != nil {
			if strings.Contains(cause[1], "TLS") {
				return errors.New("the TLS settings of the dsn are not valid: check sslmode, and that sslrootcert, sslcert and sslkey name PEM files")
			}
			return fmt.Errorf("the dsn is not valid (%s): %s", cause[1], dsnAdvice)
		}
	}
	return errors.New("the dsn is not valid: " + dsnAdvice)
}
