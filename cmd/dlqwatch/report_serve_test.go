package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/report"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/timeline"
)

// storyOf is a report in a few words for each family.
func storyOf(t *testing.T, text string) string {
	t.Helper()
	var r report.Report
	servers.Check(t, json.Unmarshal([]byte(text), &r))
	var lines []string
	for _, f := range r.Families {
		parts := []string{fmt.Sprintf("%s: %d arrived, %d pending", f.Name, f.Totals.Arrived, f.Totals.PendingAtEnd)}
		for _, e := range f.Endings {
			parts = append(parts, strings.TrimRight(fmt.Sprintf("%d %s %s %s", e.Letters, e.How, e.By, e.Why), " "))
		}
		for _, d := range f.Decisions {
			parts = append(parts, fmt.Sprintf("%s decided on %d", d.By, d.Letters))
		}
		for _, i := range f.Incidents {
			if i.Rule != "new-cause" { // Whether it fires depends on how the first read and the first letter interleave.
				parts = append(parts, fmt.Sprintf("%s %s", i.Rule, i.Outcome))
			}
		}
		for _, u := range f.Unwatched {
			if u.Reason != timeline.Paused { // A busy machine may pause the process.
				parts = append(parts, string(u.Reason))
			}
		}
		lines = append(lines, strings.Join(parts, ", "))
	}
	return strings.Join(lines, "; ")
}

func TestReportTellsTheStoryOfTwoReplicasAfterAKill(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	createStream(t, js, "DLQ")
	config := configFor(`{poll_interval: 200ms, timeout: 1m, nats: {url: "`+server.URL+`"}}`, "", "stream: DLQ") + `
access:
  users:
    finance: {password: ` + reportPassword + `, role: viewer}
    helpdesk: {password: ` + reportPassword + `, role: viewer, families: [unassigned]}
`
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	// The replica that stays up starts earlier, so that it covers all the time since the other's last sign of life.
	second := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary})
	first := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary})
	folder, both := "--storage.path="+filepath.Join(first.Dir, "data"), []string{"--server=" + first.URL, "--server=" + second.URL}
	await := func(want string, args ...string) {
		t.Helper()
		servers.Eventually(t, func() error {
			if got := storyOf(t, runReport(t, 0, append(args, "--output=json")...)); got != want {
				return fmt.Errorf("report %q tells\n%s\nwant\n%s", args, got, want)
			}
			return nil
		})
	}

	for _, letter := range sameLetters[1:] {
		publish(t, js, "DLQ", letter)
	}
	const stray = "unassigned: 1 arrived, 1 pending, dlq-growth open"
	await("booking: 4 arrived, 4 pending, dlq-growth open; "+stray, folder)
	await("booking: 4 arrived, 4 pending, dlq-growth open; "+stray, both[1], "--user=finance")
	stream, err := js.Stream(t.Context(), "DLQ")
	servers.Check(t, err)
	servers.Check(t, stream.DeleteMsg(t.Context(), 2))
	servers.Check(t, dlqwatch(t, config, "settle", "booking", folder, "--as=discarded", "--key=BK-2", "--by=oncall", "--why=refunded").Run())
	const story = "booking: 4 arrived, 1 pending, 2 discarded oncall refunded, 1 deleted, oncall decided on 2, dlq-growth open"
	await(story, folder, "booking")

	first.Kill()
	servers.Check(t, first.Restart())
	await(story+", killed", folder, "booking")
	// The second replica has watched meanwhile, unless a busy machine paused it. Then the report rightly names that time.
	servers.Eventually(t, func() error {
		got := storyOf(t, runReport(t, 0, append(both, "--user=finance", "--output=json")...))
		if strings.Contains(runReport(t, 0, both[1], "--user=finance", "--output=json"), string(timeline.Paused)) {
			got = strings.ReplaceAll(got, ", killed", "")
		}
		if got != story+"; "+stray {
			return fmt.Errorf("the replicas together tell %s", got)
		}
		return nil
	})
	runReport(t, 0, append(both, "--user=finance", "--verify")...)

	await(stray, both[1], "--user=helpdesk")
	runReport(t, 2, append(both, "--user=helpdesk", "booking")...)
	runReport(t, 2, append(both, "--user=helpdesk", "--verify")...)
	checkReportRoutesForHelpdesk(t, first.URL)

	first.Stop()
	runReport(t, 2, append(both, "--user=finance")...)
	await(story+", killed, stopped", folder, "booking")
	for _, format := range []string{"table", "json", "csv", "markdown"} {
		if text := runReport(t, 0, folder, "--output="+format); !strings.Contains(text, "BK-5") || strings.ContainsAny(text, "\x1b\x07\u009b\u202e") {
			t.Errorf("as %s the report lacks the pending key, or has characters that a terminal acts on: %q", format, text)
		}
	}
}

// checkReportRoutesForHelpdesk asks each route for what is beyond the login's one family.
func checkReportRoutesForHelpdesk(t *testing.T, address string) {
	t.Helper()
	for _, c := range []struct{ method, path, body, want string }{
		{"GET", "", "", "BK-6"},
		{"GET", "?family=booking", "", "no access"},
		{"GET", "?limit=many", "", "limit must be a number"},
		{"POST", "/outline", `{}`, "unassigned"},
		{"POST", "/page", `{"families": ["booking"]}`, "no access"},
		{"POST", "/page", `{}`, `"rows":[]`},
		{"POST", "/records", "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]", "BK-6"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, address+"/api/v1/report"+c.path, strings.NewReader(c.body))
		servers.Check(t, err)
		request.SetBasicAuth("helpdesk", reportPassword)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		servers.Check(t, err)
		body, err := io.ReadAll(response.Body)
		servers.Check(t, err)
		servers.Check(t, response.Body.Close())
		if text := string(body); !strings.Contains(text, c.want) || (response.StatusCode == http.StatusOK && strings.Contains(text, "booking")) {
			t.Errorf("%s %s answers %s, want %q and nothing of booking", c.path, c.body, text, c.want)
		}
	}
}
