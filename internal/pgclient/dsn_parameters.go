package pgclient

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The driver sends every parameter that it does not know to the server, which refuses the connection unless it is one of its settings.
var (
	// serverSetting matches the settings that can matter to a session which only reads. Any other can be given in `options`.
	serverSetting = regexp.MustCompile(`(?i)^(options|application_name|client_\w+|search_path|role|row_security|time_?zone|(date|interval)style|` +
		`extra_float_digits|bytea_output|standard_conforming_strings|default_transaction_\w+|(statement|lock|transaction|idle_\w+_session|idle_session)_timeout|` +
		`work_mem|temp_file_limit|jit|plan_cache_mode|effective_\w+|(enable|max_parallel|tcp_keepalives|log|lc)_\w+|\w+_cost|\w+\.[\w.]+)$`)
	// clientTuning matches what tunes another client, and can be left out without a word.
	clientTuning = regexp.MustCompile(`^(pool_\w+|keepalives\w*|tcp_user_timeout|fallback_application_name|sslcompression|load_balance_hosts|pgbouncer|gssencmode)$`)
	// schemaKey matches the parameters by which Prisma and JDBC choose a schema.
	schemaKey = regexp.MustCompile(`(?i)^(current_?)?schema$`)
	// barePassword finds the name that follows a password without quotes, which may be the rest of a password with a space in it.
	barePassword = regexp.MustCompile(`password\s*=\s*[^'\s]\S*\s+([\w.]+)\s*=`)
)

// foreignParameters lists the parameters that are meant for another client, such as Prisma or JDBC.
func foreignParameters(parameters map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(parameters)), func(name string) bool {
		return serverSetting.MatchString(name) || clientTuning.MatchString(name)
	})
}

// warningOf says that a foreign parameter of a DSN is ignored.
func warningOf(dsn, name string) string {
	afterPassword := barePassword.FindStringSubmatch(dsn)
	switch {
	case schemaKey.MatchString(name):
		return fmt.Sprintf("the parameter `%s` is for another client, and is ignored: write tables outside the search_path as SCHEMA.TABLE", name)
	case afterPassword != nil && afterPassword[1] == name:
		return "the parameter after the password is for another client, and is ignored: remove it, or put quotes around a password with a space"
	case strings.EqualFold(name, "ssl"):
		return "the parameter `ssl` is for another client: write sslmode=verify-full, or sslmode=require for TLS without a check of the certificate"
	default:
		return fmt.Sprintf("the parameter `%s` is for another client, and is ignored: remove it, or give a setting of the server's in `options`", name)
	}
}

// checkForeignTLS refuses a parameter by which another client asks for TLS, unless the driver has been told to insist on that too.
func checkForeignTLS(name, value string, insists bool) error {
	if insists || !strings.HasPrefix(strings.ToLower(name), "ssl") || slices.Contains([]string{"false", "0"}, strings.ToLower(value)) {
		return nil
	}
	return fmt.Errorf("the dsn sets %s, which is for another client, and without it TLS is not certain: set sslmode=verify-full or sslmode=require", name)
}
