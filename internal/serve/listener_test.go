package serve

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/natstest"
)

// loadWithUsers gives each user their name as the password.
func loadWithUsers(broker string) func() (*config.Config, error) {
	return func() (*config.Config, error) {
		return config.Parse("dlqwatch.yml", fmt.Appendf(nil, `
sources: {main: {nats: {url: %q}}}
families: {booking: {dlqs: [{source: main, stream: DLQ}]}, payment: {dlqs: [{source: main, stream: PAYMENTS_DLQ}]}}
silences: [{families: [booking, payment], until: "2999-01-01T00:00:00Z"}]
access: {users: {ana: {password: ana, families: booking}, ben: {password: ben}}}`, broker), sources.Kinds())
	}
}

func writeWebConfig(t *testing.T, certs *servers.Certs) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte("prometheus"), bcrypt.MinCost)
	servers.Check(t, err)
	path := filepath.Join(t.TempDir(), "web.yml")
	servers.Check(t, os.WriteFile(path, fmt.Appendf(nil, `
tls_server_config: {cert_file: %q, key_file: %q}
http_server_config: {headers: {Strict-Transport-Security: max-age=60}}
basic_auth_users: {prometheus: %q}`, certs.Server.CertFile, certs.Server.KeyFile, hash), 0o600))
	return path
}

func TestLoginsWorkBesideTheListenersOwnPasswords(t *testing.T) {
	certs := servers.NewCerts(t)
	address, err := servers.FreeAddr()
	servers.Check(t, err)
	options := Options{
		Load: loadWithUsers(natstest.New(t, natstest.Options{}).URL), Log: slog.New(slog.DiscardHandler), EnableLifecycle: true,
		ListenAddress: address, WebConfigFile: writeWebConfig(t, certs), StoragePath: t.TempDir(), ExternalURL: &url.URL{Scheme: "https", Host: address, Path: "/dlq/"},
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- Run(ctx, options) }()
	defer func() {
		stop()
		servers.Check(t, <-stopped)
	}()

	authority, err := os.ReadFile(certs.CAFile)
	servers.Check(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	defer client.CloseIdleConnections()
	for _, c := range []struct {
		user, request string
		want          int
	}{
		{"", "GET /metrics", http.StatusUnauthorized},
		{"", "GET /api/v1/letters", http.StatusUnauthorized},
		{"prometheus", "GET /metrics", http.StatusOK},
		{"prometheus", "GET /api/v1/letters", http.StatusUnauthorized},
		{"ana", "GET /api/v1/letters", http.StatusOK},
		{"ana", "GET /dlq/api/v1/letters", http.StatusOK},
		{"ana", "POST /api/v1/decisions", http.StatusForbidden},
		{"ana", "GET /runbooks", http.StatusOK},
		{"", "GET /dlq/", http.StatusUnauthorized},
		{"ana", "GET /dlq/", http.StatusOK},
		{"ana", "GET /dlq/?family=booking", http.StatusOK},
		{"ana", "GET /dlq/?family=payment", http.StatusForbidden},
		{"ana", "GET /api/v1/status", http.StatusOK},
		{"prometheus", "GET /api/v1/status", http.StatusOK},
		{"ben", "GET /dlq/", http.StatusOK},
		{"ben", "GET /dlq/metrics", http.StatusUnauthorized},
		{"ben", "POST /-/reload", http.StatusUnauthorized},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, "https://"+address+path, nil)
		servers.Check(t, err)
		if c.user != "" {
			request.SetBasicAuth(c.user, c.user)
		}
		servers.Eventually(t, func() error {
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			asksForLogin, hasHeaders := response.Header.Get("WWW-Authenticate") != "", response.Header.Get("Strict-Transport-Security") != ""
			if response.StatusCode != c.want || asksForLogin != (c.want == http.StatusUnauthorized) || !hasHeaders {
				t.Errorf("%s as %q: got %s with %v, want %d", c.request, c.user, response.Status, response.Header, c.want)
			}
			body, err := io.ReadAll(response.Body)
			showsStatus := c.want == http.StatusOK && (strings.HasSuffix(path, "/") || strings.HasSuffix(path, "status") || strings.Contains(path, "family="))
			if text := strings.ToLower(string(body)); showsStatus && (!strings.Contains(text, "booking") || strings.Contains(text, "payment") != (c.user != "ana")) {
				t.Errorf("%s as %q shows the wrong families: %s", c.request, c.user, body)
			}
			return errors.Join(err, response.Body.Close())
		})
	}
}

func TestPasswordsWithoutTLSAreWarnedOfUnlessOnLoopback(t *testing.T) {
	withUsers, err := loadWithUsers("nats://localhost:4222")()
	servers.Check(t, err)
	noCertificate := filepath.Join(t.TempDir(), "web.yml")
	servers.Check(t, os.WriteFile(noCertificate, []byte("tls_server_config: {min_version: TLS13}"), 0o600))
	for name, c := range map[string]struct {
		config        *config.Config
		address       net.IP
		webConfigFile string
		warned        bool
	}{
		"every address":  {withUsers, net.IPv6unspecified, "", true},
		"loopback":       {withUsers, net.IPv6loopback, "", false},
		"TLS":            {withUsers, net.IPv6unspecified, writeWebConfig(t, servers.NewCerts(t)), false},
		"no certificate": {withUsers, net.IPv6unspecified, noCertificate, true},
		"no users":       {&config.Config{}, net.IPv6unspecified, "", false},
	} {
		var log strings.Builder
		Options{Log: slog.New(slog.NewTextHandler(&log, nil)), WebConfigFile: c.webConfigFile}.warnOfClearPasswords(c.config, &net.TCPAddr{IP: c.address})
		if strings.Contains(log.String(), "without TLS") != c.warned {
			t.Errorf("%s: the log has %q", name, log.String())
		}
	}
}
