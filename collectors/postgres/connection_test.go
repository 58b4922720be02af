package postgres

import (
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/decode"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

const secret = "s3cret"

func (w *watcher) wantFailure(says string) {
	w.tb.Helper()
	err := w.tryPoll()
	if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\n") {
		w.tb.Errorf("got %v, want one line that says %q, without the secret", err, says)
	}
	if len(w.reading.DLQs) > 0 {
		w.tb.Errorf("got a reading beside the failure: %+v", w.reading)
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	servers.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestBadDSNShowsNoPassword(t *testing.T) {
	closed, err := servers.FreePort()
	servers.Check(t, err)
	// Whatever a DSN leaves out leads to a port that nobody listens on.
	t.Setenv("PGHOST", servers.Loopback)
	t.Setenv("PGPORT", fmt.Sprint(closed))
	for _, text := range []string{
		"postgres://app:s3cret@127.0.0.1:port/db",
		"postgres://app:s3cret%zz@127.0.0.1/db",
		"postgres://app:x/s3cret@127.0.0.1/db",
		"postgres://app:x@s3cret@127.0.0.1/db",
		"postgres://app:s3cret@127.0.0.1/db?sslmode=sometimes",
		"postgres://app@127.0.0.1/db?password=s3cret&connect_timeout=soon",
		"postgres://app@127.0.0.1/db?password=s3cret&sslmode=verify-full&sslrootcert=absent.pem",
		"postgres://app@127.0.0.1/db?password=s3cret&sslcrl=list.pem",
		"jdbc:postgresql://127.0.0.1/db?password=s3cret",
		"user=app password='s3cret",
		"user=app password=my s3cret",
		"user=app password = s3cret port=none",
		"user= password=s3cret",
		"Host=127.0.0.1;Username=app;Password=s3cret",
		"s3cret",
	} {
		t.Run(text, func(t *testing.T) { watch(t, dsn(text), planOf(bookings())).wantFailure("dsn") })
	}
	watch(t, dsn("user=app password=s3cret"), planOf(bookings())).wantFailure("connection refused")
}

func TestLoggingIn(t *testing.T) {
	certs := servers.NewCerts(t)
	server := pgtest.New(t, pgtest.Options{Certs: certs, HBA: "hostssl all " + servers.ClientName + " 127.0.0.1/32 cert\n" + pgtest.TLSOnly})
	db := eventsDatabase(t, server)
	db.Exec(t, addLetter+`; CREATE ROLE app LOGIN PASSWORD 's3cret @/''#'; CREATE ROLE dlqwatch LOGIN; GRANT SELECT ON dlq_events TO app, dlqwatch`)
	const password = "s3cret @/'#"
	keywords := fmt.Sprintf("host=%s port=%d dbname=%s user=app sslmode=verify-full sslrootcert=%s ", servers.Loopback, server.Port, db.Name, certs.CAFile)
	withPassword := func(more string) Config {
		return Config{DSN: decode.NewSecret(keywords + more), Password: decode.NewSecret(password)}
	}
	reads := func(t *testing.T, settings Config) {
		t.Helper()
		watch(t, settings, planOf(bookings())).poll().want(booking, counts{1, 1, 0})
	}
	closed, err := servers.FreePort()
	servers.Check(t, err)
	dir := t.TempDir()

	for name, settings := range map[string]Config{
		"URL":                dsn(strings.Replace(pgtest.DSN(server.Addr, url.UserPassword("app", password), db.Name), "disable", "require", 1)),
		"password key wins":  withPassword("password=wrong"),
		"dsn_file":           {DSN: decode.SecretFile(writeFile(t, filepath.Join(dir, "dsn"), keywords+`password='s3cret @/\'#'`+"\r\n"))},
		"passfile":           dsn(keywords + "passfile=" + writeFile(t, filepath.Join(dir, "pgpass"), "*:*:*:app:"+password+"\n")),
		"client certificate": dsn(keywords + "user=dlqwatch sslcert=" + certs.Client.CertFile + " sslkey=" + certs.Client.KeyFile),
		"second host":        withPassword(fmt.Sprintf("host=127.0.0.1,127.0.0.1 port=%d,%d target_session_attrs=primary", closed, server.Port)),
		"others' parameters": withPassword("schema=public connection_limit=5 prepareThreshold=0 sslaccept=strict"),
		"others' tuning":     withPassword("pool_max_conns=4 keepalives=1 gssencmode=disable options='-c search_path=public'"),
	} {
		t.Run(name, func(t *testing.T) { reads(t, settings) })
	}
	t.Run("variables and a service file", func(t *testing.T) {
		t.Setenv("PGSERVICEFILE", writeFile(t, filepath.Join(dir, "services"), fmt.Sprintf("[orders]\nport=%d\ndbname=%s\n", server.Port, db.Name)))
		for name, value := range map[string]string{"PGSERVICE": "orders", "PGHOST": servers.Loopback, "PGUSER": "app", "PGPASSWORD": password} {
			t.Setenv(name, value)
		}
		reads(t, Config{})
	})

	t.Run("expired", func(t *testing.T) {
		expired, err := certs.Issue(servers.ClientName, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
		servers.Check(t, err)
		w := watch(t, dsn(keywords+"user=dlqwatch sslcert="+expired.CertFile+" sslkey="+expired.KeyFile), planOf(bookings()))
		// In TLS 1.3 the server refuses after the client has sent more, so a reset can overtake its alert.
		servers.Eventually(t, func() error {
			if err := w.tryPoll(); err == nil || !strings.Contains(err.Error(), "expired") {
				return fmt.Errorf("got %w, want the certificate named as expired", err)
			}
			return nil
		})
	})

	for says, settings := range map[string]Config{
		"password authentication failed": dsn(keywords + "password=s3cret"),
		"unknown authority":              withPassword("sslrootcert=" + servers.NewCerts(t).CAFile),
		"pg_hba.conf":                    withPassword("sslmode=disable"),
		"client certificate":             dsn(keywords + "user=dlqwatch"),
		"database does not exist":        withPassword("dbname=s3cret"),
		"does not accept":                withPassword("options='-c s3cret=1'"),
		"TLS is not certain":             withPassword("sslmode=prefer sslaccept=strict"),
		"password_file":                  {DSN: decode.NewSecret(keywords), Password: decode.SecretFile(filepath.Join(dir, "absent"))},
	} {
		t.Run(says, func(t *testing.T) { watch(t, settings, planOf(bookings())).wantFailure(says) })
	}

	t.Run("rotated password and authority", func(t *testing.T) {
		passwordFile := writeFile(t, filepath.Join(dir, "password"), password+"\n")
		authority := filepath.Join(dir, "ca.pem")
		servers.Check(t, os.Link(servers.NewCerts(t).CAFile, authority))
		w := watch(t, Config{DSN: decode.NewSecret(keywords + "sslrootcert=" + authority), Password: decode.SecretFile(passwordFile)}, planOf(bookings()))
		w.wantFailure("unknown authority")
		servers.Check(t, os.Remove(authority))
		servers.Check(t, os.Link(certs.CAFile, authority))
		w.poll()

		db.Exec(t, `ALTER ROLE app PASSWORD 'new s3cret'`)
		db.Exec(t, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'app'`)
		w.wantFailure("password authentication failed")
		writeFile(t, passwordFile, "new s3cret\n")
		w.poll().want(booking, counts{1, 1, 0})
	})
}

func TestServerThatIsDownOrFrozen(t *testing.T) {
	server := pgtest.Shared(t)
	db, network := eventsDatabase(t, server), servers.NewProxy(t, server.Addr)
	w := watch(t, dsn(db.Via(network.Addr)), planOf(bookings()))
	network.Cut()
	w.wantFailure("connection failed")
	network.Restore()
	w.poll()

	network.Cut()
	network.Restore()
	db.Exec(t, addLetter)
	w.poll().want(booking, counts{1, 1, 0}) // a connection that was lost while idle is no failure

	network.Freeze()
	w.plan.Timeout = 200 * time.Millisecond
	w.wantFailure("did not answer in time")
	w.plan.Timeout = servers.Patience
	db.Exec(t, addLetter)
	network.Restore()
	w.poll().want(booking, counts{2, 2, 0})

	network.Cut()
	w.source.letters.Wait(t.Context())
	w.wantFailure("connection failed")
}

func TestReadReplica(t *testing.T) {
	primary := pgtest.New(t, pgtest.Options{})
	db := eventsDatabase(t, primary)
	replica := primary.NewReplica(t)
	w := watch(t, dsn(db.Via(replica.Addr)), withQueries(planOf(bookings()), "SELECT 1"))
	servers.Eventually(t, w.tryPoll)
	db.Exec(t, addLetter)
	w.await("it is seen", func() bool { return w.dlq(booking).Pending == 1 }).want(booking, counts{1, 1, 0})

	servers.Check(t, replica.Exec(t.Context(), db.Name, "SELECT pg_wal_replay_pause()"))
	w.wantFailure("replay is paused")
	servers.Check(t, replica.Exec(t.Context(), db.Name, "SELECT pg_wal_replay_resume()"))
	w.poll()

	primary.Stop()
	servers.Until(t, "it is unknown", func() bool { return w.tryPoll() != nil })
	if _, _, err := w.signals(); err == nil || !strings.Contains(err.Error(), "not streaming") {
		t.Errorf("signals: got %v, want the replica's failure", err)
	}
}

func TestPgBouncerInTransactionMode(t *testing.T) {
	server := pgtest.Shared(t)
	db := eventsDatabase(t, server)
	// With one server connection, the application gets the very one that dlqwatch used.
	bouncer := server.NewBouncer(t, pgtest.BouncerOptions{Settings: []string{"default_pool_size = 1"}})
	const leaky, failing = "SELECT length(set_config('work_mem', '77MB', false))", "SELECT 1 / 0"
	w := watch(t, dsn(db.Via(bouncer.Addr)), withQueries(planOf(bookings()), leaky, failing)).poll()
	application := &session{settings: dsn(db.Via(bouncer.Addr))}
	servers.Check(t, application.connect(t.Context()))
	t.Cleanup(application.close)

	for i := range 3 {
		_, err := application.conn.Exec(t.Context(), addLetter+"; UPDATE dlq_events SET retry_count = retry_count + 1")
		servers.Check(t, err)
		w.poll().want(booking, counts{i + 1, i + 1, 0})
		values, _, err := w.signals()
		servers.Check(t, err)
		equal(t, "signals", values, map[string]float64{leaky: 4})

		var leaked []string
		servers.Check(t, application.conn.QueryRow(t.Context(), `SELECT ARRAY(
			SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
			UNION SELECT name FROM pg_prepared_statements UNION SELECT name FROM pg_cursors WHERE name <> '')`).Scan(&leaked))
		equal(t, "left on the connection", leaked, []string{})
	}
	watch(t, dsn(db.Via(bouncer.Addr)+"&search_path=public"), planOf(bookings())).wantFailure("ALTER ROLE")
}
