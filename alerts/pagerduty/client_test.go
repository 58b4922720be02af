package pagerduty_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/rules"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	oncallKey  = pagerdutytest.Key("oncall")
	rotatedKey = pagerdutytest.Key("rotated")
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in:\n%s", part, text)
	}
}

// connection is a client with one receiver, oncall.
type connection struct {
	*alerts.Client
	t   *testing.T
	log bytes.Buffer
}

func receiverConfig(keys string) []byte {
	return fmt.Appendf(nil, `
sources: {main: {kafka: {brokers: [localhost:9092]}}}
receivers: {oncall: {pagerduty: {%s}}}
families: {booking: {receiver: oncall, dlqs: [{source: main, topic: a}]}}`, keys)
}

func connect(t *testing.T, keys string, args ...any) *connection {
	t.Helper()
	if keys = fmt.Sprintf(keys, args...); !strings.Contains(keys, "routing_key") {
		keys = "routing_key: " + oncallKey + ", " + keys
	}
	loaded, err := config.Parse("dlqwatch.yml", receiverConfig(keys), sources.Kinds())
	servers.Check(t, err)
	c := &connection{t: t}
	c.Client, err = alerts.NewClient(loaded.Receivers, slog.New(slog.NewTextHandler(&c.log, nil)))
	servers.Check(t, err)
	t.Cleanup(c.Close)
	return c
}

func (c *connection) testIncident() (trigger, resolve alerts.Delivery) {
	route, err := c.Route("oncall")
	servers.Check(c.t, err)
	return alerts.NewTestIncident(time.Date(2027, 1, 31, 4, 0, 0, 0, time.UTC), "prod", "booking", route, rules.Critical, alerts.Facts{})
}

func (c *connection) page() notify.Outcome {
	trigger, _ := c.testIncident()
	return c.Send(c.t.Context(), trigger)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

var accepted = notify.Outcome{Result: notify.Accepted}

func TestATestIncidentIsMarkedAndResolves(t *testing.T) {
	server := pagerdutytest.New(t, pagerdutytest.Options{})
	c := connect(t, "url: %q", server.URL)
	trigger, resolve := c.testIncident()
	equal(t, c.Send(t.Context(), trigger), accepted)
	equal(t, server.OpenKeys(), []string{"dlqwatch/prod/booking/test-page/20270131T040000Z"})
	equal(t, server.Alerts()[0].First.Payload.Summary, "[prod] TEST of paging for booking: nothing is wrong")
	equal(t, c.Send(t.Context(), resolve), accepted)
	equal(t, server.OpenKeys(), nil)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestEventsGoToTheReceiversRegion(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                      "https://events.pagerduty.com/v2/enqueue",
		"url: https://events.eu.pagerduty.com":  "https://events.eu.pagerduty.com/v2/enqueue",
		"url: https://events.eu.pagerduty.com/": "https://events.eu.pagerduty.com/v2/enqueue",
	} {
		c := connect(t, "%s", keys)
		c.UseTransport(roundTripper(func(r *http.Request) (*http.Response, error) {
			equal(t, r.URL.String(), want)
			equal(t, r.Header.Get("Authorization"), "")
			return pagerdutytest.NewService(pagerdutytest.Options{}).RoundTrip(r)
		}))
		equal(t, c.page(), accepted)
	}
}

func TestAPrivateCAIsTrustedOnlyWhenNamed(t *testing.T) {
	certs := servers.NewCerts(t)
	server := httptest.NewUnstartedServer(pagerdutytest.NewService(pagerdutytest.Options{}))
	server.TLS, server.Config.ErrorLog = certs.ServerTLS(tls.NoClientCert), slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	t.Cleanup(server.Close)

	outcome := connect(t, "url: %q", server.URL).page()
	equal(t, outcome.Result, notify.Failed)
	contains(t, outcome.Reason, "certificate")

	c := connect(t, "url: %q, http_config: {tls_config: {ca_file: %q}}", server.URL, certs.CAFile)
	equal(t, c.page(), accepted)
	_, resolve := c.testIncident()
	resolve.Route.Receiver = "removed"
	equal(t, c.Send(t.Context(), resolve), accepted)
}

func TestEventsGoThroughTheProxy(t *testing.T) {
	direct := pagerdutytest.New(t, pagerdutytest.Options{})
	behindProxy := pagerdutytest.NewService(pagerdutytest.Options{})
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != direct.URL+pagerdutytest.EnqueuePath || r.Header.Get("Proxy-Authorization") == "" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		behindProxy.ServeHTTP(w, r)
	})
	proxy = strings.Replace(proxy, "//", "//dlqwatch:password@", 1)
	equal(t, connect(t, "url: %q, http_config: {proxy_url: %q}", direct.URL, proxy).page(), accepted)
	equal(t, []int{len(behindProxy.Events()), len(direct.Requests())}, []int{1, 0})
}

func TestAnswersAreClassified(t *testing.T) {
	for name, c := range map[string]struct {
		status       int
		header, body string
		want         notify.Outcome
	}{
		"202 without a body": {status: 202, want: accepted},
		"200 of a relay":     {status: 200, body: `{"status":"success"}`, want: accepted},
		"200 of a login page": {status: 200, body: "<html>Sign in</html>", want: notify.Outcome{
			Reason: "HTTP 200 OK, a web page, which the Events API does not send: check the receiver's url and proxy",
		}},
		"a redirect":    {status: 307, header: "Location: /elsewhere", want: notify.Outcome{Reason: "HTTP 307 Temporary Redirect"}},
		"408":           {status: 408, want: notify.Outcome{Reason: "HTTP 408 Request Timeout"}},
		"400 as text":   {status: 400, body: "Invalid routing key\n", want: notify.Outcome{Result: notify.Refused, Reason: "HTTP 400 Bad Request, Invalid routing key"}},
		"a forged line": {status: 500, body: "a\nlevel=ERROR", want: notify.Outcome{Reason: "HTTP 500 Internal Server Error, a level=ERROR"}},
		"429": {status: 429, header: "Retry-After: 7", want: notify.Outcome{
			Result: notify.Throttled, Reason: "HTTP 429 Too Many Requests", RetryAfter: 7 * time.Second,
		}},
		"a huge body": {status: 502, body: strings.Repeat("x", 1<<20), want: notify.Outcome{Reason: "HTTP 502 Bad Gateway, " + strings.Repeat("x", 378)}},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				if key, value, ok := strings.Cut(c.header, ": "); ok {
					w.Header().Set(key, value)
				}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			equal(t, connect(t, "url: %q", url).page(), c.want)
		})
	}
}

func TestWhatAnAnswerEchoesIsRedacted(t *testing.T) {
	c := connect(t, "url: %q", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no key "+oncallKey+" for BK-1001", http.StatusBadRequest)
	}))
	trigger, _ := c.testIncident()
	trigger.Page.Details.BusinessKeys = []string{"BK-1001"}
	const want = "HTTP 400 Bad Request, no key <secret> for <key>"
	equal(t, c.Send(t.Context(), trigger).Reason, want)
	contains(t, c.log.String(), want)
}

func TestAFailureNamesItsCauseWithoutTheURL(t *testing.T) {
	address, err := servers.FreeAddr()
	servers.Check(t, err)
	outcome := connect(t, "url: http://%s/token-in-the-path", address).page()
	contains(t, outcome.Reason, "connection refused")
	equal(t, strings.Contains(outcome.Reason, "token-in-the-path"), false)
}

func TestARoutingKeyFileIsReadAsItIsNow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	servers.Check(t, os.WriteFile(file, []byte(oncallKey+"\n"), 0o600))
	c := connect(t, "routing_key_file: %q", file)
	servers.Check(t, os.WriteFile(file, []byte(rotatedKey+"\r\n"), 0o600))
	route, err := c.Route("oncall")
	servers.Check(t, err)
	equal(t, string(route.Key), rotatedKey)
	servers.Check(t, os.Remove(file))
	_, err = c.Route("oncall")
	contains(t, fmt.Sprint(err), "a secret of receiver oncall")
}

func TestWhatPagerDutyWouldRefuseIsRefusedOnLoading(t *testing.T) {
	for keys, want := range map[string]string{
		"routing_key: " + strings.Repeat("k", 20):            "32",
		"routing_key: " + oncallKey + ", min_severity: high": "critical, error, warning, info",
	} {
		_, err := config.Parse("dlqwatch.yml", receiverConfig(keys), sources.Kinds())
		contains(t, fmt.Sprint(err), want)
	}
}
