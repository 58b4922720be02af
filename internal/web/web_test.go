package web_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/snapshot/snapshottest"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/web"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

func estate() *snapshot.Snapshot { return snapshottest.Estate(time.Now(), time.Hour) }

func showing(snap *snapshot.Snapshot) web.Options {
	return web.Options{Current: func() *snapshot.Snapshot { return snap }}
}

func request(t *testing.T, o web.Options, method, target string) *httptest.ResponseRecorder {
	t.Helper()
	response := httptest.NewRecorder()
	web.Handler(o).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), method, target, nil))
	return response
}

func get(t *testing.T, o web.Options, target string) string {
	t.Helper()
	response := request(t, o, http.MethodGet, target)
	if response.Code != http.StatusOK {
		t.Fatalf("%s answered %d: %s", target, response.Code, response.Body)
	}
	return response.Body.String()
}

func TestRoutes(t *testing.T) {
	starting := estate()
	starting.Ready = false
	running, none := showing(estate()), showing(nil)
	reloading := func(err error) web.Options {
		return web.Options{Current: running.Current, Reload: func(context.Context) error { return err }}
	}
	for _, c := range []struct {
		options web.Options
		request string
		status  int
		says    string
	}{
		{running, "GET /", 200, "3 of 7 families firing"},
		{running, "GET /?family=quote-lifecycle", 200, "pricing-team"},
		{running, "GET /?family=gone", 404, "another shard"},
		{running, "GET /runbooks", 200, `id="dlq-growth"`},
		{running, "GET /assets/status.css", 200, ".card"},
		{running, "GET /metrics", 200, `dlqwatch_source_up{source="orders"} 0`},
		{running, "GET /-/healthy", 200, "healthy"}, // though a source is down
		{web.Options{Hung: func() bool { return true }}, "GET /-/healthy", 503, "stopped evaluating"},
		{running, "GET /-/ready", 200, "ready"},
		{running, "GET /nowhere", 404, "All families"},
		{running, "GET /?family=", 200, "3 of 7 families firing"},
		{showing(starting), "GET /-/ready", 503, "not tried every source"},
		{none, "GET /", 503, "read nothing yet"},
		{none, "GET /api/v1/status", 503, "starting"},
		{none, "GET /-/ready", 503, ""},
		{none, "GET /-/healthy", 200, ""},
		{none, "GET /metrics", 200, "dlqwatch_build_info"},
		{running, "POST /-/reload", 403, "--web.enable-lifecycle"},
		{reloading(nil), "GET /-/reload", 405, ""},
		{reloading(nil), "POST /-/reload", 200, "reloaded"},
		{reloading(errors.New("line 3: unknown key")), "POST /-/reload", 500, "line 3: unknown key"},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		if got := request(t, c.options, method, target); got.Code != c.status || !strings.Contains(got.Body.String(), c.says) {
			t.Errorf("%s answered %d, want %d with %q:\n%.300s", c.request, got.Code, c.status, c.says, got.Body)
		}
	}
}

func TestAnotherSiteCannotReload(t *testing.T) {
	o := showing(nil)
	o.Reload = func(context.Context) error { t.Error("it reloaded"); return nil }
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/-/reload", nil)
	r.Header.Set("Sec-Fetch-Site", "cross-site")
	response := httptest.NewRecorder()
	web.Handler(o).ServeHTTP(response, r)
	if response.Code != http.StatusForbidden {
		t.Errorf("it answered %d", response.Code)
	}
}

func TestStatusIsTheSnapshot(t *testing.T) {
	snap := estate()
	body := get(t, showing(snap), "/api/v1/status")
	notInJSON := cmp.Options{cmpopts.IgnoreFields(snapshot.Rule{}, "InSeconds"), cmpopts.IgnoreFields(snapshot.Family{}, "Endings")}
	if diff := cmp.Diff(snap, decode[*snapshot.Snapshot](t, []byte(body)), notInJSON, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-snapshot +JSON):\n%s", diff)
	}
	if !strings.Contains(body, `"dlq_messages":null`) || !strings.Contains(body, `"incidents":[]`) {
		t.Error("an unknown total is not null, or an empty list not []")
	}
}

var link = regexp.MustCompile(`(?:href|src|action)="(/[^"#]*|\./[^"#]*)`)

func TestBehindAPathPrefix(t *testing.T) {
	// The last is also the name of a route.
	for _, prefix := range []string{"/tools/dlq", "/tools/dlq/", "/metrics"} {
		o := showing(estate())
		o.ExternalURL = &url.URL{Scheme: "https", Host: "example.com", Path: prefix}
		root := strings.TrimSuffix(prefix, "/") + "/"
		for _, page := range []string{"/", root, root + "?family=booking-transitions", root + "runbooks"} {
			links := link.FindAllStringSubmatch(get(t, o, page), -1)
			if len(links) == 0 {
				t.Errorf("%s has no link", page)
			}
			for _, found := range links {
				if !strings.HasPrefix(found[1], root) {
					t.Errorf("%s links to %s", page, found[1])
				}
				get(t, o, found[1])
			}
		}
		get(t, o, "/-/ready")
		if !strings.Contains(get(t, o, "/metrics"), "# TYPE") {
			t.Errorf("under %s, /metrics is no scrape", prefix)
		}
	}
}

func TestThePrefixAloneRedirects(t *testing.T) {
	o := showing(estate())
	o.ExternalURL = &url.URL{Path: "/dlq"}
	if got := request(t, o, http.MethodGet, "/dlq?family=a").Header().Get("Location"); got != "/dlq/?family=a" {
		t.Errorf("it redirects to %q", got)
	}
}

func TestLinksForIncidents(t *testing.T) {
	external := &url.URL{Scheme: "https", Host: "example.com", Path: "/dlq"}
	got := []string{
		web.RunbookURL(external, "dlq-growth"), web.RunbookURL(external, "cancellation-wave"), web.FamilyURL(external, "booking"),
		web.RunbookURL(nil, "dlq-growth"), web.FamilyURL(nil, "booking"),
	}
	want := []string{
		"https://example.com/dlq/runbooks#dlq-growth", "https://example.com/dlq/runbooks#your-own-rules", "https://example.com/dlq/?family=booking", "", "",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
