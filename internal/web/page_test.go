package web_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/snapshot/snapshottest"
)

var tags = regexp.MustCompile(`<[^>]*>`)

// words is a page without its markup, and so without its colours.
func words(t *testing.T, snap *snapshot.Snapshot, target string) string {
	t.Helper()
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(get(t, showing(snap), target), " "))), " ")
}

func says(t *testing.T, page string, inOrder ...string) {
	t.Helper()
	rest := page
	for _, want := range inOrder {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("no %q at its place in:\n%s", want, page)
		}
		rest = after
	}
}

func TestOverviewHasTheWorstFirst(t *testing.T) {
	says(t, words(t, estate(), "/"),
		"Pages to finance are not getting through. PagerDuty answered 500", "Source orders cannot be read. connection refused",
		"booking-transitions Critical", "booking-team · 2 audit checks fail", "dlq-growth 1h 15m dlq-age 15m",
		"Lag 4m 5s", "1,240 messages", "Dead letters 12 rising", "9 business keys", "Oldest letter 1h 15m", "Replayed 36", "Version mismatch 4",
		"settlement-reconciliation Critical", "post-booking-case Unknown", "Dead letters unknown", "offer-publication Warning",
		"quote-lifecycle OK", "canonical-change OK", "usage-governance OK", "Version mismatch not watched",
		"orders postgres Down 1m 30s ago", "finance pagerduty Failing")
}

func TestFamilyPageAnswersThePage(t *testing.T) {
	says(t, words(t, estate(), "/?family=booking-transitions"),
		"Owned by booking-team", "Critical dlq-growth for 1h 15m", "Held back dlq-age", "inhibited by dlq-growth",
		"dlqwatch/prod-eu/booking-transitions/dlq-growth", "1h 15m ago", "Delivered",
		"booking.events-dlt", "Expires in 6d 22h", "SupplierTimeoutError 8 DeserializationException 3", "dlqwatch inspect booking-transitions",
		"booking-projector", "12 booking.confirmed from checkout", "booking-mailer",
		"dlq-retention", "Fail 7d at least 30d Set retention.ms", "Waived: single-node staging",
		"version 3: 4", "unknown_state_backlog 2", "booking-redrive supplier is back", "not given",
		"dlq-growth Critical", "5 dlq_arrivals above 0 within 15m", "dlq-age Held back", "inhibited by dlq-growth", "lag-age OK 4m 5s lag_seconds above 5m",
		"1 rule has nothing to read", "support_divergence is not bound")
	says(t, words(t, estate(), "/?family=settlement-reconciliation"), "Retrying PagerDuty answered 500")
}

func TestUnknownAndStaleAreToldInWords(t *testing.T) {
	says(t, words(t, estate(), "/?family=post-booking-case"),
		"post-booking-case Unknown", "Dead letters unknown", "Version mismatch not watched", "unreadable connection refused", "stale Pending unknown", "dlq-growth Unknown what it needs cannot be read unknown")

	snap := estate()
	snap.Families = snap.Families[1:2]
	says(t, words(t, snap, "/"), "Nothing is firing")
	snap.Families[0].Complete, snap.Families[0].DLQs[0].Stale = false, true
	says(t, words(t, snap, "/"), "1 of 1 family not fully read", "canonical-change Unknown", "Dead letters 0 stale")

	snap.Families[0] = &snapshot.Family{Name: "never-read"}
	says(t, words(t, snap, "/"), "never-read Unknown", "Lag unknown", "Dead letters unknown", "Version mismatch unknown")
}

func TestNothingToMeasureIsNotUnknown(t *testing.T) {
	snap := estate()
	snap.Families[1].Rules = []snapshot.Rule{{Name: "dlq-expiring", Test: "dlq_expires_in_seconds below 1d", InSeconds: true}}
	says(t, words(t, snap, "/?family=canonical-change"), "dlq-expiring OK – dlq_expires_in_seconds")
}

func TestLagSaysWhatWaitsForDormantConsumers(t *testing.T) {
	snap := estate()
	snap.Families = []*snapshot.Family{{
		Name: "booking", Complete: true, Totals: snapshot.Totals{Lag: new(snapshot.Seconds), LagMessages: new(int64(1500))},
		Consumers: []snapshot.Consumer{{Name: "stopped", Dormant: true, LagMessages: new(int64(1200))}, {Name: "running", LagMessages: new(int64(300))}},
	}}
	says(t, words(t, snap, "/"), "Lag 0s", "1,500 messages, 1,200 dormant")
}

func TestTroubleWithDlqwatchIsOnEveryPage(t *testing.T) {
	snap := snapshottest.Estate(time.Now().Add(-time.Hour), time.Hour)
	snap.StateWritable, snap.ReloadSuccessful, snap.Ready, snap.DryRun = false, false, false, true
	for _, target := range []string{"/", "/?family=quote-lifecycle"} {
		says(t, words(t, snap, target), "Evaluation has stopped", "state file cannot be written", "last reload failed", "Starting", "Dry run")
	}
	says(t, words(t, snap, "/?family=booking-transitions"), "Open incidents", "Only logged")
}

func TestAFamilyShowsOnlyTheTroubleThatConcernsIt(t *testing.T) {
	for family, want := range map[string][2]bool{"booking-transitions": {false, false}, "post-booking-case": {true, false}, "settlement-reconciliation": {false, true}} {
		page := words(t, estate(), "/?family="+family)
		if got := [2]bool{strings.Contains(page, "Source orders cannot"), strings.Contains(page, "Pages to finance")}; got != want {
			t.Errorf("%s shows the source and the receiver: %v, want %v", family, got, want)
		}
	}
}

func TestLongListsAreCutAndCanBeSearched(t *testing.T) {
	snap := snapshottest.Crowd(time.Now(), 2000)
	for query, want := range map[string]int{"": 30 + 30, "&all": 2000, "&q=+STREAM-007": 20, "&q=nothing": 0} {
		if got := strings.Count(words(t, snap, "/?family=canonical-change"+query), "main/stream-0"); got != want {
			t.Errorf("%q shows %d consumers, want %d", query, got, want)
		}
	}
	says(t, words(t, snap, "/?family=canonical-change"), "consumer-01999", "consumer-01998", "1,889 more", "81 consumers keep up", "51 more")
}

const markup = `"'><img src=x onerror=alert(1)>`

// withText puts the text wherever a message, a broker or a user decides what a page says.
func withText(text string) *snapshot.Snapshot {
	snap := estate()
	snap.Sources[2].Error, snap.Receivers[0].LastError = text, text
	f := snap.Families[0]
	snap.Unwatched, snap.Unlisted = []snapshot.UnwatchedDLQ{{Store: text}}, []snapshot.UnlistedSource{{Why: text}}
	snap.Silences = []snapshot.Silence{{Families: []collectors.Family{"*"}, Until: snap.Time.Add(time.Hour), By: text, Why: text}}
	f.Owner, f.RunbookURL, f.DashboardURL = text, "javascript:alert(1)", text
	f.DLQs[0].Name, f.DLQs[0].Reasons = text, map[string]int64{text: 1}
	c := &f.Consumers[1]
	c.Name, c.Stream, c.Backlog[0].EventType, c.Backlog[0].Producer = text, text, text, text
	f.Streams[0].Name, f.Streams[0].Traffic.Live.Messages[message.Version(text)] = text, 1
	f.Problems = []snapshot.Problem{{Resource: collectors.Resource(text), Kind: collectors.Missing, Detail: text}}
	f.Rules[0].Quiet, f.Incidents[0].LastError, f.Trail[0].Actor, f.Trail[0].Reason = text, text, text, text
	f.Findings[0].Found, f.Findings[0].Wanted, f.Findings[0].Mend, f.Findings[4].Waiver = text, text, "set `"+text+"`", text
	return snap
}

func TestTextStaysText(t *testing.T) {
	escaped := url.QueryEscape(markup)
	for _, target := range []string{"/", "/?family=booking-transitions", "/?family=booking-transitions&q=" + escaped, "/?family=" + escaped} {
		response := request(t, showing(withText(markup)), http.MethodGet, target)
		page := response.Body.String()
		if strings.Contains(page, "<img src=x") || strings.Contains(page, "javascript:") || !strings.Contains(page, html.EscapeString(markup)) {
			t.Errorf("%s does not show the text as text", target)
		}
		if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the policy %q", target, policy)
		}
	}
}
