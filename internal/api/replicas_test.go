package api_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/history"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/report"
	"dlqwatch/internal/testing/memjournal"
	"dlqwatch/internal/testing/servers"
)

// balancedClient is ben's client of one address, behind which choose picks the process for each request, counted from 0.
func balancedClient(t *testing.T, choose func(request int) *process) *api.Client {
	t.Helper()
	var requests atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(choose(int(requests.Add(1)-1)).url, "http://")})
			r.Out.SetBasicAuth("ben", "ben")
		},
	})
	t.Cleanup(balancer.Close)
	address, err := url.Parse(balancer.URL)
	servers.Check(t, err)
	return api.RemoteClient(address, balancer.Client())
}

// Each process numbers its records in the order in which it read them, so its numbers mean nothing to another.
func TestAReadInPartsStaysWithOneReplicaBehindABalancer(t *testing.T) {
	t.Parallel()
	replicas := []*process{start(t, twoFamilies+threeUsers), start(t, twoFamilies+threeUsers)}
	replicas[0].fail("BK-1", "BK-2", "BK-3")
	replicas[1].fail("BK-7", "BK-8", "BK-9")
	alternating := func(request int) *process { return replicas[request%2] }
	keys := func(letters []*history.Letter) (keys []string) {
		for _, letter := range letters {
			keys = append(keys, letter.Key)
		}
		return keys
	}
	want := []string{"BK-1", "BK-2", "BK-3"}

	list := func(client *api.Client) (listed []*history.Letter, _ error) {
		merged, err := history.Merge(t.Context(), []history.Pager{client.Letters}, history.Query{}, 1)
		servers.Check(t, err)
		merged.List(t.Context(), func(l *history.Letter) bool { listed = append(listed, l); return true })
		return listed, merged.Err()
	}
	if listed, err := list(balancedClient(t, alternating)); err != nil || !slices.Equal(keys(listed), want) {
		t.Errorf("the list has %q, with error %v", keys(listed), err)
	}
	gone := func(request int) *process { return replicas[min(request, 1)] }
	if _, err := list(balancedClient(t, gone)); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("once the first replica has gone, the error is %v", err)
	}

	secondForRecords := func(request int) *process { return replicas[request/2%2] }
	built, err := report.Build(t.Context(), report.Query{Listed: 3}, balancedClient(t, secondForRecords).Ledger())
	servers.Check(t, err)
	if got := keys(built.Families[0].Pending); !slices.Equal(got, want) {
		t.Errorf("the report lists %q", got)
	}
}

// The form that sets a silence redirects to the list, which a balancer may give to the other replica.
func TestASilenceIsListedAtOnceByAnotherReplica(t *testing.T) {
	t.Parallel()
	db := &memjournal.Database{}
	withJournal := func(o *engine.Options) {
		o.OpenJournal = func(config.Journal, string) journal.Journal { return db.Connect(nil) }
	}
	const shared = twoFamilies + threeUsers + "journal: {postgres: {dsn: 'postgres://never-dialled.invalid/journal'}}"
	one, other := startIn(t, t.TempDir(), shared, withJournal), startIn(t, t.TempDir(), shared, withJournal)
	for _, p := range []*process{one, other} {
		servers.Until(t, "the journal is read", func() bool { j := p.engine.Current().Journal; return j != nil && j.Up })
	}
	one.wantAnswer("ana", http.MethodPost, silences, `{"families": ["booking"], "for": "1h", "why": "rebuild"}`, http.StatusOK, "")
	other.wantAnswer("ana", http.MethodGet, silences, "", http.StatusOK, "rebuild")
}
